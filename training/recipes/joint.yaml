# From the results of enhancer_attacked.yaml and detector_eased.yaml, with --weights.
task: joint
config: realtime
steps: 220
batch: 6
learning_rate: 0.00003
weight_decay: 0.05
options:
  enhancer:
    base: enhancer_attacked.yaml
    overrides: {kernels: 3}
    # Far above equation 9's weights, since the detection loss is some twenty times the picture's.
    options: {forward_weight: 4, backward_weight: 8, frame_weight: 40, budget: 4}
  detector:
    base: detector_eased.yaml
    options:
      enhanced_share: 0
      crop: 384
      attacked_share: 0.3
      fixed_statistics: true
      budgets: {detection/aquarium/train: 2}
  attack: both
  discriminator_pace: 80
