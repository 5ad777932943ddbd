"""How often the shipped SQL's 95% intervals cover the truth. Prints the tables of README.md."""
