"""A sweep's progress, state and spend, in words."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from pipeline.core.money import NANO, dollars
from pipeline.results.store.folder import Folder
from pipeline.results.store.ledger import ledger
from pipeline.results.store.manifest import Manifest
from pipeline.results.store.progress import Ending, Progress, read_ending

_STOPPED = {
    "budget": "The sweep was stopped by its budget.",
    "failed": "The sweep was stopped by a problem.",
    "interrupted": "The sweep was interrupted.",
    "killed": "The sweep was killed or crashed before it finished.",
}


@dataclass(frozen=True)
class State:
    """Where a folder stands. `name` is running, finished, stopped early, stopped or incomplete."""

    name: str
    sentence: str
    progress: Progress
    reason: str = ""
    command: str = ""

    @property
    def settled(self) -> bool:
        """Whether its results are final."""
        return self.name in ("finished", "stopped early")

    @property
    def spend(self) -> str:
        return spend(self.progress)


def state_of(folder: Folder, manifest: Manifest, statuses: Mapping[str, int], cost_usd: float = 0) -> State:
    """`statuses` counts the stored runs by status. Their `cost_usd` stands in if the folder has no accounts."""
    ending = read_ending(folder)
    running, money = ledger(folder, manifest, killed=bool(ending and ending.kind == "killed"))
    counts = {name: statuses.get(name, 0) for name in ("complete", "failed", "paused")}
    cap = manifest.config.get("budget", {}).get("usd")
    progress = (money or Progress(total=0, confirmed_usd=cost_usd)).model_copy(
        update={"total": manifest.planned_runs, "budget_usd": cap, **counts}
    )
    runs = _runs(progress, "still to come" if running else "not run")
    if running and progress.complete < progress.total:
        return State("running", f"The sweep is still running, so these results will change. {runs}", progress)
    if running:
        return State("running", f"{runs} A command is still at work on the folder.", progress)
    if progress.complete >= progress.total and not manifest.is_open:
        return State("finished", runs, progress)
    if ending and ending.kind == "complete" and ending.reason and not (progress.failed or progress.paused):
        return State("stopped early", f"{ending.reason} {_runs(progress, 'not needed')}", progress)
    again = shlex.join(["matchrep", "resume", folder.out, *(ending.remedy.split() if ending else ())])
    command = "" if manifest.exported else again
    if ending and ending.kind in _STOPPED and (ending.reason or ending.kind == "killed"):
        return State("stopped", f"{_STOPPED[ending.kind]} {runs}", progress, _reason(ending), command)
    return State("incomplete", f"This study is incomplete. {runs}", progress, "", command)


def _runs(progress: Progress, missing: str) -> str:
    if progress.complete >= progress.total:
        return (
            "Its one run is complete."
            if progress.total == 1
            else f"All {progress.total:,} runs are complete."
        )
    rest = progress.total - progress.complete - progress.failed - progress.paused
    counts = {"failed": progress.failed, "paused": progress.paused, missing: rest}
    others = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count > 0)
    return f"{progress.complete:,} of {progress.total:,} runs are complete ({others})."


def _reason(ending: Ending) -> str:
    reason = "" if ending.reason in (None, "Interrupted.") else str(ending.reason)
    return reason if ending.shortfall_usd is None else f"{reason}\n{shortfall(ending.shortfall_usd)}"


def shortfall(usd: float) -> str:
    return f"The rest would cost about {dollars(usd * NANO)} more than the cap."


def describe(progress: Progress) -> str:
    counts = {"failed": progress.failed, "paused": progress.paused, "running": progress.running}
    others = "".join(f", {count:,} {name}" for name, count in counts.items() if count)
    parts = [
        f"{progress.complete:,}/{progress.total:,} runs complete{others}",
        f"{progress.calls:,} model calls",
    ]
    if progress.batched_calls:
        parts.append(
            f"{progress.batched_calls:,} calls in batches reserve {dollars(progress.reserved_usd * NANO)}"
        )
    parts.append(spend(progress))
    if progress.seconds_left is not None:
        parts.append(f"{timedelta(seconds=round(progress.seconds_left))} left")
    return " | ".join(parts)


def spend(progress: Progress) -> str:
    text = f"{dollars(progress.confirmed_usd * NANO)} spent"
    if progress.unknown_usd:
        text += f" + {dollars(progress.unknown_usd * NANO)} unconfirmed"
    return text if progress.budget_usd is None else f"{text} of {dollars(progress.budget_usd * NANO)}"
