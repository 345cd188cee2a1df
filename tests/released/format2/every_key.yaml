# Every config key that format 2 added, each at a small size. `study.tar.xz` is what commit 26d988b made of it.
study: released
tasks:
  pole:
    env_id: CartPole-v1
    time_limit: 40
    path_steps: 400
    held_out_steps: 40
    held_out_episodes: 3
    policy:
      timesteps: 128
      threshold: 1
      ceiling: 100
      n_envs: 1
      hyperparameters: {n_steps: 64, n_epochs: 1, policy_kwargs: {net_arch: [4]}}
  wrapped:
    env_id: CartPole-v1
    policy: random
    wrappers: [{gymnasium.wrappers.ClipReward: {max_reward: 1}}]
    path_steps: 400
    held_out_steps: 40
    held_out_episodes: 3
  logged: {log: walk.csv, obs: [obs_0], path_steps: 400, held_out_steps: 40}
steps: 60
log_every: 30
widths: [8]
depths: [2]
seeds: 4
policies: 2
first_policy: 1
radius: 1
reference_width: 4
step_schedule: linear_decay
engine: numba
tuning_trials: 3
baseline: unprojected
arms:
  mine: {method: "mine:Linear", step_size: 0.3, settings: {pull: 0.01}, tune: {step_size: 2, pull: 4}}
  ahead: {method: n_step, settings: {n: 3}, step_schedule: constant, sampling: iid}
sweep: {gamma: [0.5, 0.9], mine.pull: [0.1]}
short_runs: true
long_runs: {enabled: true, seeds: 1, widths: [4, 8], depth: 2, gamma: 0.9, steps: 100, path_steps: 100}
race: {enabled: true, seeds: 2, width: 4, depth: 1, gamma: 0.8, steps: 80, path_steps: 120}
robustness: false
theory: false
figures: {width: 4, font_size: 5, formats: [png]}
