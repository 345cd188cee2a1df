# yaml-language-server: $schema=schema.json
# Is the projection what one should use? The paper's three arms race what people use in its place, in the long-run
# setting. Add an arm to enter a method of your own: docs/methods.md.
study: methods

race: true
short_runs: false
robustness: false
theory: false

# In units of the values' spread. This is about what the long runs find width 16 to need.
radius: 8
reference_width: 16

# Every arm has the same number of trials, and spends them on its step size and on what `tune` names, by those factors.
# The decaying arm's radius is not tuned, since that would make it the constant arm.
tuning_trials: 10
arms:
  constant: {tune: {radius: 2}}
  n-step: {method: n_step, tune: {n: 4}}
  L2: {method: l2, tune: {pull: 4}}
  averaged: {method: average, step_schedule: constant}
  Adam: {method: adam, tune: {target_every: 4}}
  LSTD: {method: lstd, tune: {step_size: 4, bandwidth: 2}}
  LSTD on gradients: {method: gradient_lstd, tune: {step_size: 4}}
