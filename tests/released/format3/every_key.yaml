# The config keys that format 3 added, each at a small size. `study.tar.xz` has what commit be5986c made of it.
study: released
tasks:
  pole:
    env_id: CartPole-v1
    time_limit: 40
    env_copies: 4
    path_steps: 400
    held_out_steps: 24
    held_out_episodes: 3
    held_out_budget: 2
    returns_per_state: 2
    behaviour: {epsilon: 0.1}
    policy:
      timesteps: 128
      threshold: 1
      n_envs: 1
      hyperparameters: {n_steps: 64, n_epochs: 1, policy_kwargs: {net_arch: [4]}}
  own: {problem: "mine:Independent", path_steps: 400, held_out_steps: 40}
  logged: {log: walk.csv, columns: {obs: obs_0}, path_steps: 400, held_out_steps: 40}
steps: 60
log_every: 30
widths: [8]
depths: [2]
seeds: 4
policies: 2
radius: 1
reference_width: 4
network: paper
scale_inputs: true
metrics: {worst: "mine:worst"}
tuning_trials: 3
tuning_goal: area
arms:
  mine:
    method: "mine:Clipped"
    description: A rule of my own
    optimizer: sgd
    settings: {limit: 0.5}
    tune: {limit: {values: [0.5, 1]}}
race: {seeds: 1, width: 4, depth: 1, gamma: 0.8, steps: 80, path_steps: 120, log_every: 40, gammas: {own: 0.5}}
robustness: false
theory: false
figures: {width: 4, font_size: 5, formats: [png], arms: [mine, constant], tasks: [own]}
