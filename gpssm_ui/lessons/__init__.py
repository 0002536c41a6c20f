"""Lessons: short sequences of views, each with a few sentences and a thing to try."""
