"""Whole sweeps with no Ray, for tests and debuggers."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pipeline.core.calling import class_first

if TYPE_CHECKING:
    from pipeline.results.api import Results


@class_first
def run_in_process(overrides: Sequence[str] = (), config_dir: str | Path | None = None) -> "Results":
    """Like `pipeline.run`, with the same journal, budget and files, but with every actor in this process."""
    from pipeline.judging import whole_study
    from pipeline.runtime.cluster.backend import in_process

    return whole_study.run(overrides, config_dir, in_process)
