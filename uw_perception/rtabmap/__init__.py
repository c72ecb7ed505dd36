"""Scripts for RTAB-Map, which imports each by its path."""
