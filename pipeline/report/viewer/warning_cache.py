"""Keeps a folder's warnings at hand for the viewer. Finding them reads every call, so no page waits long for it."""

import threading
import time
from concurrent.futures import Future, wait

from pipeline.core.errors import InputError
from pipeline.report.viewer.catalog import FolderState
from pipeline.results.store.folder import Folder

PATIENCE_S = 3.0
REST = 10
"""During a sweep, it rests for this many times as long as it has worked."""

Lines = list[tuple[str, str]]


class WarningCache:
    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._lines: Lines | None = None
        self._seen: FolderState | None = None
        self._search: Future[None] | None = None
        self._rested = self._patient_until = 0.0

    def warnings(self, state: FolderState) -> Lines | None:
        """None until they have been found once."""
        with self._lock:
            if self._seen and self._seen.manifest.id != state.manifest.id:
                self._lines, self._rested = None, 0.0  # The folder was made again.
            idle = self._search is None or (self._search.done() and time.monotonic() >= self._rested)
            if idle and state is not self._seen and not state.unread:
                self._seen, self._search = state, Future()
                self._patient_until = time.monotonic() + (PATIENCE_S if self._lines is None else 0)
                threading.Thread(target=self._find, args=(self._search,), daemon=True).start()
        if self._search:
            wait([self._search], max(self._patient_until - time.monotonic(), 0))
        return self._lines

    def _find(self, search: Future[None]) -> None:
        from pipeline.results.api import Results
        from pipeline.results.reader.warnings import abridged, warnings_of

        began = time.monotonic()
        try:
            with Results(self._folder.out) as results:
                self._lines = abridged(warnings_of(results.database))
        except InputError as error:
            self._lines = [("unchecked", f"The results could not be checked: {error}")]
        finally:
            self._rested = time.monotonic() + REST * (time.monotonic() - began)
            search.set_result(None)
