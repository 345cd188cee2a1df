# Every config key of release 0.1.0, each at a small size. `study.tar.xz` is what that release made of it.
study: released

tasks:
  trained:
    env_id: CartPole-v1
    env_kwargs: {sutton_barto_reward: false}
    time_limit: 40
    stochastic: false
    path_steps: 300
    held_out_steps: 60
    collection_seed: 1
    steps: 100
    log_every: 50
    policy:
      algorithm: ppo
      timesteps: 256
      threshold: 5
      seed: 2
      n_envs: 2
      normalize: true
      hyperparameters: {n_steps: 64, n_epochs: 1, learning_rate: 1e-3, policy_kwargs: {net_arch: [4]}}
      linear_decay: [learning_rate]
  saved:
    env_id: CartPole-v1
    path_steps: 200
    held_out_steps: 40
    policy: {checkpoint: saved.zip, vec_normalize: saved.pkl, trust_pickle: true}
  coded:
    env_id: FrozenLake-v1
    path_steps: 200
    held_out_steps: 40
    policy: {function: "coded:act"}
  logged:
    log: walk.csv
    path_steps: 200
    held_out_steps: 40

steps: 60
log_every: 30
widths: [4, 8]
depths: [2]
seeds: 3
first_seed: 1
radius: 3
reference_width: 4
arms:
  gentle: {projection: layer_ball, radius: 2, exponent: 0.25, reference_width: 4}

gamma: 0.8
activation: softplus
scaling: ntk
sampling: iid
step_size: 0.2
step_schedule: constant
reward_scale: 2
center_values: false
device: cpu

robustness: {enabled: true, seeds: 2, depth: 2, width: 8, radius_factors: [0.3, 1, 3], step_size_factors: [0.3]}
theory: {enabled: true, seeds: 2, states: 4, gamma: 0.8, activation: tanh, widths: [4, 8, 16], horizons: [10, 20, 40], steps: 40}
figures: {width: 4, font: DejaVu Serif, font_size: 5, formats: [png]}
