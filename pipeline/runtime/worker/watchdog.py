"""Interrupts a run whose own code does not return, since it holds up every run on its event loop."""

import asyncio
import ctypes
import faulthandler
import inspect
import sys
import threading
import traceback
from types import FrameType
from typing import IO, Self
from weakref import WeakSet

from pipeline.core.engine import Engine
from pipeline.core.errors import Stalled
from pipeline.core.own_code import stepped
from pipeline.core.scripted import scripted_reply

LOOKS_PER_LIMIT = 120

_ENTRIES = (Engine.run.__code__, stepped.__code__, scripted_reply.__code__)
_DEBUGGERS = ("bdb", "pydevd", "_pydevd_bundle")
_WATCHED = WeakSet[asyncio.AbstractEventLoop]()


class Watchdog:
    """Watches the running event loop from a thread. It counts its looks, so a suspended process loses no time.

    Python cannot interrupt a blocking call or a library's C code. With `last_words`, the process ends
    after twice the limit, and leaves its stacks in that file.
    """

    def __init__(self, limit_s: float, last_words: IO[str] | None = None) -> None:
        self._limit_s, self._last_words = limit_s, last_words
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._closed = threading.Event()
        self._watcher = threading.Thread(target=self._watch, name="watchdog", daemon=True)

    def start(self) -> None:
        """Until the loop closes. Actors that share a loop get one watcher, as a second blow would hit the next run."""
        if self._loop not in _WATCHED:
            _WATCHED.add(self._loop)
            self._watcher.start()

    def __enter__(self) -> Self:
        self._watcher.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._watcher.join()
        faulthandler.cancel_dump_traceback_later()

    def _watch(self) -> None:
        turned, task, looks, struck = threading.Event(), None, 0, False
        turned.set()
        while not self._closed.wait(self._limit_s / LOOKS_PER_LIMIT) and not self._loop.is_closed():
            now = asyncio.current_task(self._loop)
            if turned.is_set() or now is not task:
                task, looks, struck = now, 0, False
            if turned.is_set():
                turned.clear()
                try:
                    self._loop.call_soon_threadsafe(turned.set)
                except RuntimeError:  # The loop has just closed.
                    return
            looks += 1
            frames = self._frames_of_run()
            if self._last_words and not struck:
                left = self._limit_s * (2 - looks / LOOKS_PER_LIMIT if frames else 2)
                faulthandler.dump_traceback_later(left, file=self._last_words, exit=True)
            if looks > LOOKS_PER_LIMIT and self._strike(frames):
                looks, struck = 0, True

    def _frames_of_run(self) -> list[FrameType]:
        """What the engine has called, innermost first. Empty if no run is executing, or a debugger is."""
        frames: list[FrameType] = []
        if innermost := sys._current_frames().get(self._thread):
            for frame, _ in traceback.walk_stack(innermost):
                if _package(frame) in _DEBUGGERS:
                    break
                if frame.f_code in _ENTRIES:
                    return frames
                frames.append(frame)
        return []

    def _strike(self, frames: list[FrameType]) -> bool:
        own = [
            frame for frame in frames if not frame.f_globals.get("__name__", "").startswith("pipeline.core.")
        ]
        if not own:
            return False
        line = inspect.getframeinfo(next(f for f in own if _package(f) == _package(own[-1])), context=0)
        message = (
            f"{own[-1].f_code.co_name} has not returned after {self._limit_s:g} s, and "
            f"was stopped at {line.filename}:{line.lineno}. If it needs longer, raise cluster.stall_s."
        )
        # Only a class can be raised in another thread, so the class carries the message.
        error = type("Stalled", (Stalled,), {"__str__": lambda _: message, "__module__": Stalled.__module__})
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread), ctypes.py_object(error))
        return True


def _package(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]
