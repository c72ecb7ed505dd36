task: detector
config: paper
steps: 120000
batch: 16
learning_rate: 0.0002
weight_decay: 0.05
options:
  classes: [fish, jellyfish, penguin, puffin, shark, starfish, stingray, urchin, holothurian, scallop]
  moving: [fish, jellyfish, penguin, puffin, shark, stingray]
  sets:
    detection/aquarium/train: 0.78
    detection/ruie/train: 0.22
  absent:
    detection/ruie/train: [fish, jellyfish, penguin, puffin, shark, stingray]
  crop: 300
