"""Takes long lists, such as a file's questions, out of a cell's settings, and keeps them by their hash."""

from collections.abc import Collection
from typing import Any

import pyarrow as pa

from pipeline.core.environment import Settings
from pipeline.files.common import uncollected
from pipeline.results.store.inputs import list_table


class StoredLists:
    def __init__(self) -> None:
        self.tables: dict[str, pa.Table] = {}
        self._seen: list[tuple[Any, str]] = []

    @uncollected()
    def dump(self, settings: Settings, long: Collection[str]) -> dict[str, Any]:
        """The settings as JSON, with an Excerpt of no rows in place of each long list."""
        dumped = settings.model_dump(mode="json", exclude=set(long))
        for name in long:
            rows = getattr(settings, name)
            hashed = next((hashed for other, hashed in self._seen if other == rows), None)
            if hashed is None:
                hashed, table = list_table(settings.model_dump(mode="json", include={name})[name])
                self.tables[hashed] = table
                self._seen.append((rows, hashed))
            dumped[name] = {"hash": hashed, "count": len(rows)}
        return dumped
