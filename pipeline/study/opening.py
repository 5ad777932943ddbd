"""Opens results folders, scored by the environment's metrics.sql as it is today."""

import os
from typing import TYPE_CHECKING

from pipeline.results.store.folder import Folder
from pipeline.terminal import notice

if TYPE_CHECKING:
    from pipeline.results.api import Results


def open_results(*outs: str | os.PathLike[str], trust: bool = False, pool: bool = False) -> "Results":
    from pipeline.results.api import Results

    changed = None
    for out in outs if pool or len(outs) == 1 else ():
        if current := changed_metrics(Folder(out)):
            changed = changed or current
            notice(
                f"metrics.sql or the grader has changed since {out} was scored, so its events are scored anew."
            )
    return Results(*outs, metrics_sql=changed, trust=trust, pool=pool)


def changed_metrics(folder: Folder) -> str | None:
    """Today's scoring, if it is not the one that the folder was scored by."""
    from pipeline.results.scores.environment import scoring_sql
    from pipeline.results.store.code_folders import code_folders

    for home in code_folders(folder, folder.manifest()):
        if (home / "metrics.sql").is_file():
            current = scoring_sql(home)
            return None if current == folder.read_text("env/metrics.sql") else current
    return None
