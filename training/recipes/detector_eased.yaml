# From the result of detector_attacked.yaml, with --init. It trades some robustness for accuracy on clean frames.
base: detector_attacked.yaml
steps: 900
learning_rate: 0.0004
seed: 1
options:
  background_share: 0.17
  attacked_share: 0.15
  all_attacked_until: 0
