task: magicpoint
config: paper
steps: 200000
batch: 32
learning_rate: 0.001
