task: enhancer
config: realtime
steps: 1500
batch: 8
learning_rate: 0.0015
overrides: {kernels: 1}
options:
  pairs:
    enhancement/lsui/train: 0.85
    enhancement/euvp/train: 0.15
  synthetic_share: 0.35
  forward_weight: 0.1
  backward_weight: 0.2
