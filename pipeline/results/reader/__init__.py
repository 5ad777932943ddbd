"""The one way to read a results folder."""
