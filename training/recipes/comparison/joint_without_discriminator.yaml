base: ../joint.yaml
options:
  enhancer:
    overrides: {kernels: 1}
