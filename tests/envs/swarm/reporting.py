"""What the swarm's studies and the solver ask of a report."""

import math
from pathlib import Path

from pipeline.report.layout import LAYOUT
from pipeline.report.page.html import write_report


def assert_reported(results):
    """A figure that cannot be drawn leaves a message in the page, which names the layout."""
    page = Path(write_report(results, patience=math.inf)).read_text(encoding="utf-8")
    assert "tokens" in page and f"{LAYOUT}, figure" not in page
