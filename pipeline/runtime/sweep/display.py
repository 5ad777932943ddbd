"""What a sweep says on stderr: a live bar on a terminal or plain lines elsewhere, then how it ended."""

import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from pipeline.report.wording.progress import describe, shortfall
from pipeline.results.store.progress import Progress
from pipeline.runtime.sweep.work import Outcome
from pipeline.terminal import notice, printable

LINE_EVERY_S = 10.0


class Display:
    def __init__(self, quiet: bool = False) -> None:
        self._quiet = quiet
        self._said: set[str] = set()
        self._printed = float("-inf")
        self._live: Live | None = None
        if sys.stderr.isatty() and not quiet:
            self._live = Live(
                console=Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
            )

    def __enter__(self) -> "Display":
        if self._live:
            self._live.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if self._live:
            with suppress(OSError):
                self._live.stop()

    def show(self, progress: Progress) -> None:
        if self._live:
            bar = ProgressBar(progress.total, progress.complete + progress.failed + progress.paused, width=60)
            with suppress(OSError):
                self._live.update(Group(Text(describe(progress)), bar), refresh=True)
        elif not self._quiet and time.monotonic() - self._printed >= LINE_EVERY_S:
            self._printed = time.monotonic()
            notice(describe(progress))

    def say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self.say(message)

    def say(self, message: str) -> None:
        if self._live:
            with suppress(OSError):
                self._live.console.print(Text(printable(message)))
        else:
            notice(message)


def announce(outcome: Outcome, again: str, warnings: Iterable[tuple[str, str]] = ()) -> None:
    """`again` is the command that continues the sweep."""
    notice(describe(outcome.progress))
    for error, count in Counter(outcome.errors).most_common(3):
        notice(f"{count} failed: {error[:500]}")
    for kind, text in warnings:
        notice(f"warning ({kind}): {text}")
    if outcome.reason:
        notice(outcome.reason)
    if outcome.progress.batched_calls:
        notice(
            "The batches go on at the provider, and resuming collects them. `matchrep cancel OUT` stops them."
        )
    if outcome.shortfall_usd is not None:
        notice(shortfall(outcome.shortfall_usd))
        notice(f"To continue, with room to spare: {again} {outcome.remedy}")
    elif outcome.exit:
        notice(f"To continue: {again} {outcome.remedy}".rstrip())
