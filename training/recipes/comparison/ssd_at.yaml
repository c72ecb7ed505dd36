# The paper's SSD-AT: from the result of detector_eased.yaml, the joint stage's steps without an enhancer.
base: ../detector_eased.yaml
steps: 220
batch: 6
learning_rate: 0.00003
options:
  enhanced_share: 0
  crop: 384
  attacked_share: 0.3
  fixed_statistics: true
  budgets: {detection/aquarium/train: 2}
