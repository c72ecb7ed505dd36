"""A rendered dive with known geometry, for the demo, tests and training."""
