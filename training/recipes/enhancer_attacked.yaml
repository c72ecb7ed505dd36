# From the result of enhancer.yaml, with --init.
base: enhancer.yaml
steps: 3400
learning_rate: 0.0008
options:
  synthetic_share: 0.55
  budget: 3
  attack_steps: 2
  steady_weight: 6.5
