# For a cluster: three policies per task, widths to 1,024 and 100 seeds. docs/cluster.md estimates its cost.
study: large

tasks:
  mountaincar:
  mountaincar-1: {env_id: MountainCar-v0, policy: {seed: 1}}
  mountaincar-2: {env_id: MountainCar-v0, policy: {seed: 2}}
  cartpole:
  cartpole-1: {env_id: CartPole-v1, policy: {seed: 1}}
  cartpole-2: {env_id: CartPole-v1, policy: {seed: 2}}
  acrobot:
  acrobot-1: {env_id: Acrobot-v1, policy: {seed: 1}}
  acrobot-2: {env_id: Acrobot-v1, policy: {seed: 2}}

widths: [32, 64, 128, 256, 512, 1024]
seeds: 100
robustness: {seeds: 30}
theory: {seeds: 30}

device: cpu # with cuda, each TD job asks for a GPU
