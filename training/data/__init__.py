"""Training samples: reading data sets and degrading views."""
