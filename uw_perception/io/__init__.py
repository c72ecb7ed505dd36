"""Frames from bags, videos and folders."""
