"""Intervals and tests. They are in sql/, apart from the bounds for early stopping and power."""
