"""Hydra composition and validation: overrides in, cells out."""
