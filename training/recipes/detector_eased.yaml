# From the result of detector_attacked.yaml, with --init, and with the same --weights.
# It trades a little robustness for accuracy on clean frames.
base: detector_attacked.yaml
steps: 1600
learning_rate: 0.0004
seed: 2
options:
  pasted: 2
  steady_weight: 1.2
  budgets:
    detection/aquarium/train: 2.5
    detection/ruie/train: 0.75  # its pictures are faint
