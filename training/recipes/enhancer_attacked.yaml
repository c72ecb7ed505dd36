# From the result of enhancer.yaml, with --init.
base: enhancer.yaml
steps: 1800
learning_rate: 0.001
options:
  synthetic_share: 0.5
  budget: 6  # with one step of attack, three times the tested budget holds best at that budget
