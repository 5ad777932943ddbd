"""A results folder: how it is stored, scored, read and analysed."""
