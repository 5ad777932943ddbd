"""Which code or rubric lies behind a score, and whether it has changed since."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from pipeline.core.encoding import digest
from pipeline.results.scores.table import EVERY_METRIC, Origin, Scorer

MAX_ORIGIN_BYTES = 10 << 20


def version_of(code: str | None) -> str:
    return digest(code)[:12]


def origin_of(path: Path) -> Origin | None:
    """None if there is no such file here. The path may come from a stranger's folder."""
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_ORIGIN_BYTES:
            return Origin(path=str(path.resolve()), digest=hashlib.sha256(path.read_bytes()).hexdigest()[:12])
    return None


def revision_of(metric: str, environment: str, scorers: Sequence[Scorer]) -> str:
    """Changes when the metric's scores may have. `environment` is the version of metrics.sql."""
    raters = [scorer for scorer in scorers if scorer.kind != "python"]
    if metric == EVERY_METRIC:
        return digest(environment, [scorer.revision for scorer in raters])
    return next((one.revision for one in raters if any(m.name == metric for m in one.metrics)), environment)


def why_outdated(scorer: Scorer, environment: str, scorers: Sequence[Scorer]) -> str | None:
    if any(revision_of(name, environment, scorers) != read for name, read in scorer.built_on.items()):
        return "Computed from metrics that have been scored anew since."
    if scorer.origin and (now := origin_of(Path(scorer.origin.path))) and now.digest != scorer.origin.digest:
        return f"{Path(now.path).name} has been edited since it gave these scores."
    return None
