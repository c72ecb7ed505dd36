task: matcher
config: paper
steps: 100000
batch: 6
learning_rate: 0.0001
options:
  images:
    - detection/aquarium/train/images
    - detection/ruie/train/JPEGImages
    - enhancement/lsui/train/reference
  places: 400
