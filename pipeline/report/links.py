"""How a report points at the transcripts behind its numbers."""

import re

from pipeline.report.pages import url
from pipeline.results.store.manifest import Manifest

REPORT = "report.html"
VIEWER_PORT = 8765
VIEWER = f"http://127.0.0.1:{VIEWER_PORT}"

_LINK = re.compile(rf'(<a [^<>]*?href="){re.escape(VIEWER)}/')


def study_key(manifest: Manifest) -> str:
    """Two folders can hold runs with the same IDs, so a link says which folder it means."""
    return manifest.id[:8]


def viewer_url(manifest: Manifest, path: str, /, **query: object) -> str:
    return url(VIEWER + path, **query, study=study_key(manifest))


def served_here(report: str) -> str:
    """The report with its links pointing at whichever address serves it."""
    return _LINK.sub(r"\1/", report)
