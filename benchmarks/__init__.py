"""Timings as ratios, ours and the peers' measured in one run."""
