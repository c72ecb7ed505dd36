task: matcher
config: realtime
steps: 3000
batch: 6
learning_rate: 0.003
options:
  images:
    - detection/aquarium/train/images
    - detection/ruie/train/JPEGImages
    - enhancement/lsui/train/reference
  places: 500
