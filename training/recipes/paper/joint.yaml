# From the results of enhancer.yaml and detector.yaml, with --weights.
task: joint
config: paper
steps: 200000
batch: 8
learning_rate: 0.0001
options:
  enhancer:
    base: enhancer.yaml
    options: {budget: 2}
  detector:
    base: detector.yaml
    options:
      enhanced_share: 0
      budgets: {detection/aquarium/train: 2, detection/ruie/train: 2}
