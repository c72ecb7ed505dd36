# From the result of detector.yaml, with --init. It is the teacher of the next two recipes.
base: detector.yaml
steps: 4500
restarts: []
learning_rate: 0.0005
options:
  sets:
    detection/aquarium/train: 0.8
    detection/ruie/train: 0.2
  background_share: 0.1
  pasted: 4
  fixed_statistics: true
