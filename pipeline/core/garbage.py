"""Python's collector, tuned for a process that is ours alone."""

import gc


def collect_seldom() -> None:
    """A sweep holds millions of small objects for long, and by default all are searched again and again."""
    gc.set_threshold(50_000, 10, 10)
