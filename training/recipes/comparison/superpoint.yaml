task: superpoint
config: realtime
overrides: {blob_sigma: null, attention_dropout: 0.4}
steps: 1200
batch: 8
learning_rate: 0.003
options:
  pairs: [enhancement/euvp/train]
  positive_weight: 50
  descriptor_weight: 3
