"""Puts scheduled runs on actors, and back in line when their actors are lost.

Any run of a lost actor may have killed it. So each is first executed alone from its journal, which costs
nothing and takes it past all that it had done, before it shares an actor again.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator

from pipeline.runtime.cluster.pool import Pool
from pipeline.runtime.operations import ClusterSettings
from pipeline.runtime.sweep.leases import Lease, Leases
from pipeline.runtime.sweep.schedule import Job, Schedule
from pipeline.runtime.sweep.tally import Tally
from pipeline.runtime.sweep.work import Work

RUNS_PER_ACTOR = 64
SCRIPTED_RUNS_PER_ACTOR = 4
DEATHS_ALONE = 3
"""A run fails when this many actors that held nothing else die under it, with no progress between."""
DEATHS_IN_COMPANY = 3
"""After this many, with no progress between, a run keeps an actor to itself."""
IDLE_S = 120.0


class Dispatcher:
    def __init__(
        self,
        cluster: ClusterSettings,
        pool: Pool,
        leases: Leases,
        schedule: Schedule,
        tally: Tally,
        work: Work,
    ) -> None:
        self._cluster, self._pool, self._leases = cluster, pool, leases
        self._schedule, self._tally, self._supply = schedule, tally, work.supply
        calls_models = any(model.is_llm for cell in work.cells for model in cell.models.values())
        self._runs_per_actor = RUNS_PER_ACTOR if calls_models else SCRIPTED_RUNS_PER_ACTOR
        self._busy_at = math.inf
        self._suspects: set[str] = set()
        self._deaths: defaultdict[str, Counter[bool]] = defaultdict(Counter)
        """By run, and by whether it was alone."""

    def start_runs(self, admit: bool, hold: bool, say: Callable[[str], None]) -> bool:
        """Starts what fits, unless told to `hold`. Returns whether a run is left waiting for room."""
        capacity = self._pool.capacity
        max_runs = self._cluster.max_runs or self._runs_per_actor * max(capacity, 1)
        while len(self._leases.held) < max_runs and (job := self._schedule.peek(admit)):
            runs = min(max_runs, self._tally.left)
            if self._cluster.placement == "isolated":
                needed, runs_each = 1 + job.agents, 1
                self._pool.grow(needed * min(runs, max(capacity // needed, 1)))
            else:
                needed, runs_each = 1, math.ceil(max_runs / max(capacity, 1))
                self._pool.grow(runs)
            if capacity < needed:
                say(f"Waiting for room: a run needs {needed} actors, and {capacity} fit.")
            run_id = job.spec.run_id
            trial = run_id in self._suspects
            alone = trial or (run_id in self._deaths and self._deaths[run_id].total() >= DEATHS_IN_COMPANY)
            actors = None if hold else self._pool.take(needed, 1 if alone else runs_each)
            if actors is None:
                return True
            self._tally.started(run_id)
            self._leases.open(self._schedule.pop(), self._supply(job.spec), actors, alone, trial)
        return False

    def rest(self, all_wait: bool, now: float) -> None:
        """While every run waits for a batch, which may take a day, others can have the cluster."""
        self._busy_at = self._busy_at if all_wait else now
        if now - self._busy_at > IDLE_S:
            self._pool.release()

    def replace_void_leases(self) -> Iterator[tuple[Job, str]]:
        """Once their calls have landed. Yields the runs that are not worth another try, each with its error."""
        for lease in self._leases.landed_void():
            self._leases.close(lease)
            run_id = lease.job.spec.run_id
            if not (lease.lost or lease.lost_alone):
                self._suspects.discard(run_id)
                self._schedule.again(lease.job, first=False)
                continue
            if lease.progressed:
                self._deaths.pop(run_id, None)
            self._deaths[run_id][lease.lost_alone] += 1
            if self._deaths[run_id][True] >= DEATHS_ALONE:
                yield lease.job, _cause_of_death(lease)
            else:
                self._suspects.add(run_id)
                self._schedule.again(lease.job, first=True)


def _cause_of_death(lease: Lease) -> str:
    words = lease.lost.last_words if lease.lost else ""
    return f"The run's actor died {DEATHS_ALONE} times with no other run on it. " + (
        words or "Its code may exit, crash, block for twice cluster.stall_s, or run out of memory."
    )
