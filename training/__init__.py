"""Trains, exports and scores the four networks. Run from a checkout: `python -m training --help`."""
