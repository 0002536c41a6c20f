"""From a logged file to the pairs (x, x') that a model learns from."""
