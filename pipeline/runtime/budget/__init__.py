"""Decides which call may go: the cap, the rate limits, and what the rest will cost."""
