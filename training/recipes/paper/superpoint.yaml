task: superpoint
config: paper
steps: 20000
batch: 8
learning_rate: 0.001
options:
  pairs: [enhancement/euvp/train, enhancement/lsui/train]
