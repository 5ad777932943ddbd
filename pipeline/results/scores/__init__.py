"""How runs get their scores, and the one table that holds them all."""
