"""The SQLite file of a folder's effects and charges."""
