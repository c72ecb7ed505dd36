"""Runs a recording without ROS, and says how it went."""
