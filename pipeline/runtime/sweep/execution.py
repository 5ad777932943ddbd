"""Runs a sweep from ordinary code: checks first, then Ray, the event loop and Ctrl-C."""

import asyncio
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

from pipeline.core.errors import InputError
from pipeline.core.loading import load_environment
from pipeline.core.playable import SelfDriven
from pipeline.core.spec import HUMAN, Cell
from pipeline.models import credentials
from pipeline.results.store.folder import Folder
from pipeline.results.store.manifest import WITHHELD
from pipeline.runtime.cluster.backend import Launcher
from pipeline.runtime.journal.journal import Journal
from pipeline.runtime.operations import Operations
from pipeline.runtime.sweep.display import Display
from pipeline.runtime.sweep.loop import Sweep
from pipeline.runtime.sweep.work import Outcome, Size, Work
from pipeline.runtime.worker.setup import Setup, distinct_models, needs_sandbox
from pipeline.terminal import notice


def preflight(cells: Sequence[Cell], operations: Operations) -> None:
    """All that can be known to be wrong before Ray starts."""
    for model in distinct_models(cells):
        if WITHHELD in (model.api_base or ""):
            raise InputError(
                f"The endpoint of {model.name} was not exported. Give your own with model.api_base=…"
            )
        if model.is_llm:
            credentials.check(model)
        if model.paid and operations.budget.usd is None:
            raise InputError(
                f"{model.name} costs money, so the study needs a cap. Add budget.usd=…; "
                "`matchrep plan` with the same arguments estimates the cost."
            )
    for cell in (cell for cell in cells if any(model.tier == "batch" for model in cell.models.values())):
        if cell.clock == "wall" or issubclass(load_environment(cell.target), SelfDriven):
            raise InputError(
                "With model.tier=batch a run is executed again for each batch, which a Program and clock=wall "
                "cannot be. Use model.tier=flex or standard."
            )
    cluster = operations.cluster
    if cluster.max_actors and cluster.max_actors < (needed := _actors_per_run(cells, operations)):
        raise InputError(
            f"One isolated run needs {needed} actors, but cluster.max_actors is {cluster.max_actors}."
        )
    if cluster.address is None and (confined := next(filter(needs_sandbox, cells), None)):
        from pipeline import sandbox

        if problem := sandbox.problem():
            raise InputError(f"The Python sandbox cannot start: {problem}{_way_without_sandbox(confined)}")


def _way_without_sandbox(cell: Cell) -> str:
    environment = load_environment(cell.target)
    settings = environment.settings_type.model_validate(cell.settings)
    for name, value in settings:
        if value is True and not environment.needs_sandbox(settings.model_copy(update={name: False})):
            return f" Or run without it: env.{name}=false"
    return ""


def execute(
    work: Work, folder: Folder, journal: Journal, operations: Operations, launcher: Launcher
) -> Outcome:
    setup = Setup.of(work.cells, operations, watched=work.watch is not None)
    if overbilled := journal.overbilled_calls():
        notice(
            f"Earlier, {overbilled} calls were billed above their worst case. The cap holds only at true prices."
        )
    if setup.models:
        journal.keep_spare_room()
    needed = _actors_per_run(work.cells, operations)
    with_human = any(model.id == HUMAN for cell in work.cells for model in cell.models.values())
    with (
        launcher(operations.cluster, setup, needed) as backend,
        Display(quiet=with_human or setup.watched) as display,
    ):
        if operations.cluster.address is None and backend.capacity() < needed:
            raise InputError(
                f"One run needs {needed} actors, and this machine has room for {backend.capacity()}. "
                "Lower cluster.actor_cpus or cluster.actor_resources."
            )
        sweep = Sweep(work, folder, journal, operations, backend, display)
        # A thread of its own, because a notebook's main thread already runs an event loop.
        with _signals(sweep.interrupt), ThreadPoolExecutor(1, "sweep") as thread:
            running = thread.submit(asyncio.run, sweep.run())
            while not wait([running], timeout=0.2).done:
                pass
            return running.result()


def _actors_per_run(cells: Sequence[Cell], operations: Operations) -> int:
    return (
        1 + max(Size.of(cell).agents for cell in cells) if operations.cluster.placement == "isolated" else 1
    )


@contextmanager
def _signals(interrupt: Callable[[], None]) -> Iterator[None]:
    """Schedulers send SIGTERM and a dropped terminal SIGHUP. Both get the same grace as Ctrl-C."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # It is ignored under nohup.
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, lambda *_: interrupt()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
