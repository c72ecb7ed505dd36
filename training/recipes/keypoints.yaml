task: keypoints
config: realtime
steps: 28600
restarts: [20000, 26000]
batch: 8
learning_rate: 0.004
weight_decay: 0.03
options:
  images:
    - detection/aquarium/train/images
    - detection/ruie/train/JPEGImages
    - enhancement/lsui/train/reference
    - enhancement/lsui/train/raw
    - enhancement/euvp/train/reference
  seabeds: 120
  wide_from: 26000
