"""Scores and logs that other programs wrote."""
