"""Figures: pure functions of results that judge nothing."""
