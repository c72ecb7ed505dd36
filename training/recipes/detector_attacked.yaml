# From the result of detector_refined.yaml, with both --init and --weights.
base: detector_refined.yaml
steps: 9000
learning_rate: 0.0008
options:
  sets:
    detection/aquarium/train: 0.75
    detection/ruie/train: 0.25
  background_share: 0.12
  frozen: []
  budgets:
    detection/aquarium/train: 2.75  # 2 levels, as the enhancer passes them on
  steady_weight: 2.5
  teacher: true
