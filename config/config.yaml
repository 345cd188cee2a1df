# yaml-language-server: $schema=schema.json
# The study `paper`. Every value here but `long_runs` is the default; config/README.md describes each key.
# For a study of your own, write a file with another `study` name and only the keys that differ.
study: paper

tasks: [mountaincar, cartpole, acrobot]
widths: [32, 64, 128, 256]
depths: [3, 5]
seeds: 20 # for each cell. With long_runs they are shared out over 5 policies per task; `policies` changes that.

# The constant arm has this radius. The decaying arm has radius * sqrt(reference_width / width).
radius: 20
reference_width: 32

gamma: 0.9
activation: elu # or tanh, sigmoid, arctan, softplus, gelu, relu
scaling: ntk # or literal
sampling: markov # or iid
step_size: 0.1
step_schedule: constant # or inverse_sqrt_horizon, inverse_time, linear_decay
reward_scale: 1
center_values: false

device: auto # or cpu, cuda

# The further chapters. `false` leaves one out, and so does a config that does not name long_runs.
long_runs: {linear_quadratic: 40} # adds that problem, in 40 dimensions. `true` runs the tasks alone
robustness: true
theory: true

figures: {width: 7, font: DejaVu Sans, font_size: 8, formats: [pdf, png]}
