"""A study and its findings in words."""
