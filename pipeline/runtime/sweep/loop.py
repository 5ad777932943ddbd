"""The driver's loop. Each pass reads the mail, decides, commits the journal, and only then answers.

The journal has no actor of its own. The budget, rate limits, scheduling and Ctrl-C share one state, and Ray
calls cost milliseconds each. Messages queue while the driver is busy, so its batches grow with the load.
"""

import time
from functools import partial

from pipeline.core.money import NANO, limit
from pipeline.core.records import RunRecord
from pipeline.results.store.folder import Folder
from pipeline.results.store.live import events_in
from pipeline.results.store.progress import Progress
from pipeline.results.store.rows import PackedRun, packed
from pipeline.runtime.budget.forecast import Forecast
from pipeline.runtime.budget.gate import Gate
from pipeline.runtime.cluster.backend import Backend
from pipeline.runtime.cluster.pool import Actor, Pool
from pipeline.runtime.journal.accounts import accounts
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep import stopping
from pipeline.runtime.sweep.batches import Batches
from pipeline.runtime.sweep.dispatch import Dispatcher
from pipeline.runtime.sweep.display import Display
from pipeline.runtime.sweep.inbox import Inbox
from pipeline.runtime.sweep.leases import Leases
from pipeline.runtime.sweep.people import People
from pipeline.runtime.sweep.recorder import EVERY_S, Recorder
from pipeline.runtime.sweep.schedule import Job, Schedule
from pipeline.runtime.sweep.tally import Tally
from pipeline.runtime.sweep.work import Exit, Outcome, Stop, Work
from pipeline.runtime.worker.messages import AskHuman, Ended, Letter, News


class Sweep:
    def __init__(
        self,
        work: Work,
        folder: Folder,
        journal: Journal,
        operations: Operations,
        backend: Backend,
        display: Display,
    ) -> None:
        self._work, self._journal, self._display, self._now = work, journal, display, backend.time.now
        cap, models = limit(operations.budget.usd), [m for cell in work.cells for m in cell.models.values()]
        self._inbox = Inbox(backend.time)
        self._gate = Gate(
            journal, cap, models, limit(operations.budget.run_usd), operations.budget.errors == "free"
        )
        self._forecast = Forecast(journal, cap, work.paid_for)
        self._brake = stopping.Brake(self._gate, display.say_once)
        self._batches = Batches(journal, self._gate, self._brake, self._inbox, backend.time, display.say_once)
        self._leases = Leases(
            journal,
            self._gate,
            self._forecast,
            self._brake.halt,
            display.say_once,
            work.lending,
            self._batches,
        )
        self._people = People(self._inbox, self._leases, self._brake)
        self._schedule = Schedule(work.repetitions(), self._forecast, work.total - work.done)
        self._schedule.committed = self._batches.latest_of(work.repetitions())
        self._looks = stopping.Looks(work, self._schedule, self._brake)
        self._tally = Tally(work.total, work.done, len(work.cells), self._brake.halt)
        self._pool = Pool(backend, lambda mail: self._inbox.post(partial(self._read, *mail)))
        self._dispatcher = Dispatcher(
            operations.cluster,
            self._pool,
            self._leases,
            self._schedule,
            self._tally,
            work,
        )
        self._recorder = Recorder(folder, work, self._pool, self._inbox.wake)
        self._complete_before_round = -1

    def interrupt(self) -> None:
        """Safe from any thread, and from a signal handler."""
        self._inbox.post_from_anywhere(self._brake.interrupt)

    async def run(self) -> Outcome:
        try:
            while (pause := self._step()) is not None:
                await self._inbox.sleep(min(pause, EVERY_S))
        finally:
            self._close()
        stop = self._brake.stop or stopping.by_itself(
            self._work, self._tally, self._gate, self._schedule, self._forecast, self._journal
        )
        return stopping.outcome(stop, self._tally, self._progress(ended=True))

    def _step(self) -> float | None:
        """Returns how long the loop may sleep, or None when the sweep is over."""
        self._inbox.empty()
        if self._brake.aborted:
            return None
        for job, error in self._dispatcher.replace_void_leases():
            self._end(job, packed(job.spec, RunRecord("failed", error)))
        self._collect()
        for job in self._batches.woken():
            self._schedule.again(job, first=False)
        at_rest = not (self._leases.held or self._batches.parked) and self._recorder.idle
        if at_rest and self._schedule.exhausted and not self._brake.stop:
            self._go_on()
        self._looks.take(at_rest)
        pause = self._leases.grant(self._now())
        self._journal.commit()
        if trouble := self._journal.disk_trouble or self._pool.broken:
            self._brake.halt(Stop(Exit.FAILED, trouble))
        if self._gate.closed:
            self._people.dismiss(self._gate.closed)
            self._pool.halt()
        admit, hold = not self._gate.out_of_money, self._recorder.behind
        waiting = not self._brake.stop and self._dispatcher.start_runs(admit, hold, self._display.say_once)
        busy = waiting or bool(self._leases.held)
        self._batches.send(at_rest=not busy)
        self._dispatcher.rest(not busy and self._batches.parked, self._now())
        self._pool.flush()
        if not busy and self._recorder.idle and not self._batches.awaited:
            return None
        self._recorder.store(self._journal.revision, hurry=not busy)
        if self._recorder.tells_now:
            self._display.show(progress := self._progress())
            self._recorder.tell(progress, self._journal.revision)
        return pause

    def _go_on(self) -> None:
        """Not while a run is paused, and not after a round in which all runs failed."""
        statuses = self._tally.statuses
        if statuses["paused"] or statuses["complete"] == self._complete_before_round:
            return
        self._complete_before_round = statuses["complete"]
        try:
            further = self._work.further()
        except OSError as error:
            self._brake.cannot_write(error)
            return
        self._schedule.plan(further, sum(map(len, further)))
        self._tally.total = self._work.total

    def _read(self, actor: Actor, letters: list[Letter]) -> None:
        now = self._now()
        for letter in letters:
            match letter.body:
                case Ended(run):
                    status = run.status if run else None
                    job = self._leases.finish(letter.lease, status, now)
                    if job and run and not self._batches.park(job, status):
                        self._end(job, run)
                case News(events):
                    if (lease := self._leases.held.get(letter.lease)) and self._work.watch:
                        self._work.watch(lease.job.spec, events_in(events))
                    elif lease:
                        self._recorder.show(lease.job.spec, events)
                case AskHuman() as question if self._leases.may_ask(letter.lease):
                    self._people.ask(actor, letter, question)
                case _:
                    self._leases.handle(actor, letter, now)
        if not actor.alive and not letters and actor.leases:
            self._display.say(f"An actor was lost. Its {len(actor.leases)} runs continue from the journal.")
            self._leases.lose(actor, now)
        elif actor.alive and actor.problem:
            self._display.say_once(f"An actor cannot work and is left idle: {actor.problem}")
            if self._pool.all_unfit:
                self._brake.halt(Stop(Exit.FAILED, actor.problem))

    def _end(self, job: Job, run: PackedRun) -> None:
        self._schedule.ended(job, run.status == "complete")
        self._work.lending.ended(job.spec)
        self._recorder.add(job.spec, run)
        if cause := self._tally.ended(job.spec.run_id, run.status, run.error):
            self._display.say(f"{job.spec.label} failed: {cause[:500]}")

    def _collect(self) -> None:
        try:
            self._tally.unscored(self._recorder.collect().values())
        except OSError as error:
            self._brake.cannot_write(error)

    def _close(self) -> None:
        self._pool.close()
        self._batches.close()
        for lease in self._leases.held.values():
            self._leases.write_off(lease, self._now(), everything=True)
        self._journal.commit()
        try:
            self._recorder.close(self._progress(ended=True), self._journal.revision)
        except OSError as error:
            self._brake.cannot_write(error)

    def _progress(self, ended: bool = False) -> Progress:
        cap = self._gate.cap
        return Progress(
            total=self._work.total,
            **self._tally.statuses,
            running=0 if ended else len(self._leases.held),
            **accounts(self._journal, self._batches.book),
            calls_in_flight=self._gate.in_flight,
            budget_usd=None if cap is None else cap / NANO,
            seconds_left=None if ended else self._tally.seconds_left(),
            updated=time.time(),
            ended=ended,
        )
