"""Okabe and Ito's colours, which colour-blind readers can tell apart. Yellow is too faint on white."""

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222")
GREY = "#9aa5b1"
