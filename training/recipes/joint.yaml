# From the results of enhancer_attacked.yaml and detector_attacked.yaml, with --weights.
task: joint
config: realtime
steps: 500
batch: 6
learning_rate: 0.0001
weight_decay: 0.05
options:
  enhancer:
    base: enhancer_attacked.yaml
    overrides: {kernels: 3}
    # Equation 9's own weights let the detection loss outweigh these, and cost picture quality.
    options: {forward_weight: 4, backward_weight: 8, frame_weight: 40, budget: 4}
  detector:
    base: detector_attacked.yaml
    options:
      enhanced_share: 0
      crop: 384
      budgets: {detection/aquarium/train: 2}
  attack: both
  discriminator_pace: 20
