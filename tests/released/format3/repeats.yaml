# A study whose tasks have the paper's names. Commit be5986c gave each such study the table `repeats.csv`.
study: repeats
tasks:
  mountaincar: {problem: linear_quadratic, path_steps: 200, held_out_steps: 20}
  cartpole: {problem: linear_quadratic, path_steps: 200, held_out_steps: 20}
  acrobot: {problem: linear_quadratic, path_steps: 200, held_out_steps: 20}
steps: 40
log_every: 20
widths: [4]
depths: [1]
seeds: 2
policies: 1
long_runs: {seeds: 2, widths: [4, 8], depth: 1, gamma: 0.9, steps: 100, path_steps: 100}
robustness: false
theory: false
figures: {width: 3, font_size: 4, formats: [png]}
