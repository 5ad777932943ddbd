"""Why a sweep stops, and how it ends."""

import math
from collections import deque
from collections.abc import Callable

from pipeline.core.money import NANO, dollars
from pipeline.results.store.progress import Progress
from pipeline.runtime.budget.forecast import Forecast
from pipeline.runtime.budget.gate import Gate
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.sweep.schedule import Schedule
from pipeline.runtime.sweep.tally import Tally
from pipeline.runtime.sweep.work import Exit, Outcome, Stop, Work


class Brake:
    """The first reason to stop holds. From then on no call or run starts, and what is in flight lands."""

    def __init__(self, gate: Gate, say: Callable[[str], None]) -> None:
        self.stop: Stop | None = None
        self.aborted = self._interrupted = False
        self._gate, self._say = gate, say

    def halt(self, stop: Stop) -> None:
        if self.stop is None:
            self._replace(stop)

    def interrupt(self) -> None:
        if self._interrupted:
            self.aborted = True
        elif self._gate.in_flight:
            self._say(
                f"Letting {self._gate.in_flight} calls in flight land. Press Ctrl-C again to stop at once."
            )
        self._interrupted = True
        self._replace(Stop(Exit.INTERRUPTED, "Interrupted."))

    def cannot_write(self, error: OSError) -> None:
        if self.stop is None or self.stop.exit == Exit.COMPLETE:
            reason = f"Cannot write the results: {error}. The replies are safe in the journal."
            self._replace(Stop(Exit.FAILED, reason))

    def _replace(self, stop: Stop) -> None:
        self.stop, self._gate.closed = stop, f"The sweep stopped: {stop.reason}".splitlines()[0]


class Looks:
    """A planned look waits for all runs before it, and holds back all runs after it."""

    def __init__(self, work: Work, schedule: Schedule, brake: Brake) -> None:
        self._places, self._verdict = deque(work.looks), work.verdict
        self._schedule, self._brake = schedule, brake

    def take(self, at_rest: bool) -> None:
        """`at_rest` says that every run that has started is on disk."""
        schedule = self._schedule
        while self._places and not self._brake.stop:
            schedule.barrier, upcoming = self._places[0], schedule.upcoming
            if upcoming is None or upcoming < schedule.barrier or not at_rest or schedule.peek(admit=False):
                return
            if verdict := self._verdict(self._places.popleft()):
                self._brake.halt(verdict)
        schedule.barrier = float("inf")


def outcome(stop: Stop, tally: Tally, progress: Progress) -> Outcome:
    status = Exit.FAILED if stop.exit == Exit.COMPLETE and tally.statuses["failed"] else stop.exit
    return Outcome(status, progress, stop.reason, tally.errors, stop.shortfall_usd, stop.remedy)


def by_itself(
    work: Work, tally: Tally, gate: Gate, schedule: Schedule, forecast: Forecast, journal: Journal
) -> Stop:
    """Why a sweep that nobody stopped is over: it has finished, or it lacks the money."""
    if tally.statuses["complete"] + tally.statuses["failed"] >= work.total:
        return Stop(Exit.COMPLETE)
    if gate.cap is None or (not gate.out_of_money and schedule.upcoming is None):
        if gate.run_cap_reached:
            return Stop(Exit.BUDGET, "Some runs reached their own limit.", "budget.run_usd=…")
        return Stop(Exit.FAILED, f"{tally.statuses['paused']:,} runs are paused. {tally.last_pause}")
    jobs = (job for repetition in work.repetitions() for job in repetition)
    needs = forecast.needs(
        [job.expense for job in jobs if job.expense and job.spec.run_id not in schedule.paid_and_complete]
    )
    reason = (
        "The budget will not finish another repetition. "
        f"A call reserves up to {dollars(forecast.largest_reservation)} while it is in flight."
    )
    if needs is None:
        return Stop(
            Exit.BUDGET,
            f"{reason} The cost of the rest is not known yet.{_unconfirmed(journal)}",
            "budget.usd=…",
        )
    advised = math.ceil(max(needs[1], gate.cap + 1) / NANO * 100) / 100
    return Stop(
        Exit.BUDGET,
        reason + _unconfirmed(journal),
        f"budget.usd={advised:.2f}",
        max(needs[0] - gate.cap, 0) / NANO,
    )


def _unconfirmed(journal: Journal) -> str:
    if journal.unknown <= journal.confirmed / 20:
        return ""
    errors = journal.server_errors
    lines = [
        f"\n{dollars(journal.unknown)} of the cap is unconfirmed: calls that failed or were cut off count at their "
        "worst case, though the provider has probably billed far less. Beside raising the cap, you can:",
        "- enter the provider's real bill, which frees the rest: matchrep reconcile OUT --billed USD",
        "- lower model.max_tokens in a new folder, which makes each such call count for less",
    ]
    if errors.count:
        lines.insert(
            1,
            f"- add budget.errors=free if the provider does not bill its {errors.count:,} answers of status 5xx",
        )
    return "\n".join(lines)
