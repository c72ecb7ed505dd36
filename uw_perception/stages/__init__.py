"""The four stages and the tracker: NumPy in, typed results out."""
