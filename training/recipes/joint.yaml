# From the results of enhancer_attacked.yaml and detector_eased.yaml, with --weights.
task: joint
config: realtime
steps: 300
batch: 4
learning_rate: 0.000005
weight_decay: 0.05
options:
  enhancer:
    base: enhancer_attacked.yaml
    overrides: {kernels: 3}
    # Far above equation 9's weights, since the detection loss is some forty times the picture's.
    options: {forward_weight: 8, backward_weight: 16, frame_weight: 80, steady_weight: 520, budget: 2, attack_steps: 5}
  detector:
    base: detector_eased.yaml
    options:
      enhanced_share: 0
      crop: 384
      pasted: 0
      steady_weight: 1.7
      budgets: {detection/aquarium/train: 2, detection/ruie/train: 1}
  attack: both
  attack_steps: 2
  discriminator_pace: 800
