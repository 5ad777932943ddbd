"""Learns what runs cost, so that money goes to repetitions that it can finish.

Beside other repetitions, a run is taken to cost the dearest seen in its cell, times 1 + 2/n after n runs, or
times 1 + 0.6/√n if the whole study then fits. Before any run has finished, every agent is taken to use its
whole turn limit at the largest reservation.

If the cap is worth at least 10 repetitions and 20 of the largest reservation, at least 85% of it goes to
complete repetitions. That is tested with costs per call that vary a thousandfold, but cannot hold if late
repetitions cost many times what early ones did.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from math import inf, sqrt

from pipeline.runtime.journal.journal import Journal


@dataclass(frozen=True)
class Expense:
    """A paid run, as far as money goes. Runs of one `group` cost alike. `most_calls` follows from its limits."""

    run_id: str
    group: str
    most_calls: int


@dataclass
class _Costs:
    """`dearest` also counts what unfinished runs have spent, since cheap runs finish first."""

    count: int = 0
    total: int = 0
    dearest: int = 0
    worst_run: int = 0
    """All of a run's calls at the largest reservation."""


class Forecast:
    def __init__(self, journal: Journal, cap: int | None, finished: Iterable[Expense] = ()) -> None:
        self._journal, self._cap = journal, cap
        self.largest_reservation = journal.largest_reservation
        self._groups: defaultdict[str, _Costs] = defaultdict(_Costs)
        self._active: Counter[str] = Counter()
        self._spent_by_others = journal.confirmed
        for run in finished:
            self._learn(run)

    def reserving(self, run: Expense, amount: int) -> None:
        costs = self._groups[run.group]
        costs.worst_run = max(costs.worst_run, run.most_calls * amount)
        costs.dearest = max(costs.dearest, self._journal.settled_to[run.run_id])
        self.largest_reservation = max(self.largest_reservation, amount)

    def started(self, run: Expense) -> None:
        self._active[run.group] += 1
        self._spent_by_others -= self._journal.settled_to[run.run_id]

    def ended(self, run: Expense, complete: bool) -> None:
        self._active -= {run.group: 1}
        self._spent_by_others += self._journal.settled_to[run.run_id]
        if complete:
            self._learn(run)

    def admits(self, repetition: Collection[Expense], still_to_start: float) -> bool:
        """Whether to start a repetition, of which `still_to_start` are left.

        Alone, it starts if its expected cost fits, or is unknown, or is partly paid already. Beside
        others it starts only if all of them fit at a pessimistic cost, so the end of the money is
        met by one repetition and not by many. A smaller margin will do if the whole study fits.
        """
        if self._cap is None or not repetition:
            return True
        journal = self._journal
        room, rate = self._cap - journal.unknown - self.largest_reservation, 1 + self.loss_rate
        if not self._active:
            expected = self._expected(repetition)
            paid_for = any(journal.charged_to[run.run_id] for run in repetition)
            return expected is None or paid_for or journal.confirmed + expected * rate <= room
        new = Counter(run.group for run in repetition)
        whole = {
            group: self._active[group] + new[group] * max(still_to_start, 1)
            for group in {*self._active, *new}
        }
        cost = min(
            self._at_worst(self._active + new, lambda n: 2 / n),
            self._at_worst(whole, lambda n: 0.6 / sqrt(n)),
        )
        spent = journal.confirmed - self._spent_by_others
        return journal.confirmed + (cost - spent) * rate <= room

    @property
    def loss_rate(self) -> float:
        """What the provider's faults have used of the cap, for each dollar spent on replies."""
        journal = self._journal
        lost = journal.server_errors.reserved + journal.other_faults.reserved
        return lost / max(journal.confirmed, self.largest_reservation, 1)

    def needs(self, runs: Collection[Expense]) -> tuple[float, float] | None:
        """The cap that these runs are expected to need, and one that is all but sure to do."""
        expected, journal = self._expected(runs), self._journal
        if expected is None:
            return None
        before, lost = (
            journal.confirmed + journal.unknown + self.largest_reservation,
            expected * self.loss_rate,
        )
        seen = sum(self._groups[group].count for group in {run.group for run in runs})
        spare = (expected + lost) * (0.1 + 0.5 / sqrt(max(seen, 1)))
        if faults := journal.server_errors.count + journal.other_faults.count:
            # Three standard deviations of the number to come, whose rate is itself a guess.
            each = (journal.server_errors.reserved + journal.other_faults.reserved) / faults
            spare += 3 * each * sqrt(1 + lost / each + (lost / each) ** 2 / faults) if each else 0
        return before + expected + lost, before + expected + lost + spare

    def _learn(self, run: Expense) -> None:
        costs, spent = self._groups[run.group], self._journal.settled_to[run.run_id]
        costs.count += 1
        costs.total += spent
        costs.dearest = max(costs.dearest, spent)

    def _expected(self, runs: Iterable[Expense]) -> float | None:
        """What these runs' replies still cost, or None before one of each group has finished."""
        total = 0.0
        for run in runs:
            costs = self._groups[run.group]
            if not costs.count:
                return None
            mean = costs.total / costs.count
            total += max(mean - self._journal.settled_to[run.run_id], mean / 10)
        return total

    def _at_worst(self, runs: Mapping[str, float], margin: Callable[[int], float]) -> float:
        """Given how many runs there are of each group, and the margin after n finished ones."""
        total = 0.0
        for group, number in runs.items():
            costs = self._groups[group]
            total += number * (
                costs.dearest * (1 + margin(costs.count)) if costs.count else costs.worst_run or inf
            )
        return total
