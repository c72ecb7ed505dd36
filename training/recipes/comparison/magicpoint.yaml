task: magicpoint
config: realtime
overrides: {blob_sigma: null, attention_dropout: 0.4}
steps: 600
batch: 16
learning_rate: 0.004
