"""Ending a computation at its next checkpoint."""


class Stopped(BaseException):
    """Not an Exception, so that no handler between the checkpoint and the job swallows it."""
