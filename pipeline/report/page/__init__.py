"""The HTML report, and the data card of an export."""
