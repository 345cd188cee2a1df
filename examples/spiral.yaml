# yaml-language-server: $schema=../config/schema.json
# neural-td run --cores all --configfile examples/spiral.yaml
# The spiral of Tsitsiklis and Van Roy (1997), the paper's reason to project: on-policy TD diverges, and a ball stops it.
study: spiral

tasks:
  spiral: {steps: 100000, log_every: 1000, path_steps: 200000}
network: spiral
step_size: 0.001
radius: 5
seeds: 5

arms:
  residual gradient: {method: residual_gradient}
