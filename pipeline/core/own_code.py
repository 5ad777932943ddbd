"""Contains the tasks, threads and processes that a run's own code starts, since many runs share one event loop."""

import asyncio
import subprocess
import threading
import types
from collections.abc import Callable, Coroutine, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from pipeline.core import processes

T = TypeVar("T")

GRACE_S = 5.0
"""How long a cancelled task may take to clear up."""

_owner: ContextVar["OwnCode | None"] = ContextVar("owner", default=None)


class OwnCode:
    """Nothing that it starts can stop the loop, or outlive `end`. `steps` rises whenever one of its tasks runs."""

    def __init__(self) -> None:
        self.steps = 0
        self.abandoned = False
        self._tasks: set[asyncio.Task[Any]] = set()
        self._processes: list[subprocess.Popen[Any]] = []

    def start(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        loop = asyncio.get_running_loop()
        if loop.get_task_factory() is not _new_task:
            loop.set_task_factory(_new_task)
            loop.set_default_executor(_Threads())
            processes.watch_popen()
        context = copy_context()
        context.run(_owner.set, self)
        context.run(processes.started.set, self._processes)
        return loop.create_task(coroutine, context=context)

    def adopt(self, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
        def ended(task: asyncio.Task[Any]) -> None:
            self._tasks.discard(task)
            with suppress(RuntimeError):  # It may refuse even this.
                coroutine.close()

        async def contained() -> Any:
            return await stepped(self, coroutine)

        self._tasks.add(task := asyncio.Task(contained(), **options))
        task.add_done_callback(ended)
        return task

    async def end(self) -> None:
        try:
            if tasks := self._cancel():
                await asyncio.wait(tasks, timeout=GRACE_S)
        finally:
            self.abandoned = True
            self._cancel()
            processes.end_all(self._processes)

    def _cancel(self) -> list[asyncio.Task[Any]]:
        return [task for task in list(self._tasks) if task.cancel()]


@types.coroutine
def stepped(owner: OwnCode, coroutine: Coroutine[Any, Any, T]) -> Generator[Any, Any, T]:
    """Like `await coroutine`. The watchdog knows a run's own code by this frame."""
    resume: Callable[[Any], Any] = coroutine.send
    given = None
    while True:
        owner.steps += 1
        try:
            awaited = resume(given)
        except StopIteration as end:
            result: T = end.value
            return result
        except (SystemExit, KeyboardInterrupt) as error:  # asyncio would stop the whole loop for these.
            raise RuntimeError(f"The run's code tried to end the process, with {error!r}.") from error
        try:
            resume, given = coroutine.send, (yield awaited)
        except BaseException as error:
            if owner.abandoned or isinstance(error, GeneratorExit):
                raise
            resume, given = coroutine.throw, error


def our_task(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """For matchrep's own work on behalf of a run's code. What it starts may serve other runs too."""
    context = copy_context()
    context.run(_owner.set, None)
    context.run(processes.started.set, None)
    return asyncio.create_task(coroutine, context=context)


def _new_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    context = options.get("context")
    owner = _owner.get() if context is None else context.get(_owner)
    return (owner.adopt if owner else asyncio.Task)(coroutine, loop=loop, **options)


class _Threads(ThreadPoolExecutor):
    """A thread for each call. A pool would make runs wait for each other, and keep the process alive if one hangs."""

    def submit(self, function: Callable[..., T], /, *arguments: Any, **keywords: Any) -> Future[T]:
        future, context = Future[T](), copy_context()
        future.set_running_or_notify_cancel()

        def work() -> None:
            try:
                future.set_result(context.run(function, *arguments, **keywords))
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=work, name="external", daemon=True).start()
        return future
