task: enhancer
config: realtime
steps: 3000
batch: 8
learning_rate: 0.001
options:
  pairs:
    enhancement/lsui/train: 0.75
    enhancement/euvp/train: 0.25
  synthetic_share: 0.4
  forward_weight: 0.1
  backward_weight: 0.2
