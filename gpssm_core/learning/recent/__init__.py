"""A second account of a log, for forecasts: x' = a straight map on all lags + a push + noise.

The search picks the simplest model that holds for all time. A real system's level may wander, and
it may have a cycle that no calendar names. The push carries both, and is read from recent rows.
"""
