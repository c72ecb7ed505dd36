task: enhancer
config: paper
steps: 300000
batch: 8
learning_rate: 0.0001
options:
  pairs:
    enhancement/lsui/train: 0.75
    enhancement/euvp/train: 0.25
