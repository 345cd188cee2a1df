# A small race, which commit be5986c published and then entered.
study: race
tasks:
  quadratic: {problem: linear_quadratic, path_steps: 200, held_out_steps: 40}
steps: 100
policies: 3
tuning_trials: 3
race: {seeds: 1, width: 8, depth: 1, gamma: 0.9, steps: 400, path_steps: 200}
short_runs: false
robustness: false
theory: false
figures: {width: 3, font_size: 4, formats: [png]}
