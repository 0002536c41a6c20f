"""Gaussian-process state-space models: learning, equilibria, tubes and stability."""
