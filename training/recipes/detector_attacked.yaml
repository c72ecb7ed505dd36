# From the result of detector.yaml, with --init.
base: detector.yaml
steps: 6000
restarts: []
options:
  sets:
    detection/aquarium/train: 0.7
    detection/ruie/train: 0.3
  background_share: 0.12
  frozen: []
  budgets:
    detection/aquarium/train: 2.5  # 2 levels, as the enhancer passes them on
  attacked_share: 0.5
  all_attacked_until: 3415
