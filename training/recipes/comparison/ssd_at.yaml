# The paper's SSD-AT: the joint stage's steps without an enhancer.
# From the result of detector_eased.yaml, with both --init and --weights.
base: ../detector_eased.yaml
steps: 300
batch: 4
learning_rate: 0.000005
options:
  enhanced_share: 0
  crop: 384
  pasted: 0
  steady_weight: 1.7
  budgets: {detection/aquarium/train: 2, detection/ruie/train: 1}
