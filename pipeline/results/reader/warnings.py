"""The rows of the view `warnings`, as lines to show."""

from collections import Counter
from dataclasses import dataclass

from pipeline.core.errors import InputError
from pipeline.results.reader.database import Database
from pipeline.results.statistics.warnings import OWN, cell_name

SHOWN_PER_KIND = 3


@dataclass(frozen=True)
class StudyWarning:
    """One warning. A `grave` one makes further runs of its cell useless."""

    kind: str
    cell: int | None
    grave: bool
    text: str


def warnings_of(database: Database) -> list[StudyWarning]:
    rows = database.sql("FROM _warnings ORDER BY grave DESC, kind, cell, message").rows()
    # A mistake in an environment's views must not stop a sweep or hide its report.
    try:
        rows += database.sql("FROM _of_environment ORDER BY kind, message").rows()
    except InputError as error:
        rows.append((OWN, None, False, f"The view {OWN} in views.sql must give kind and message: {error}"))
    manifest = database.contents.manifest

    def where(cell: int | None) -> str:
        name = "" if cell is None else cell_name(manifest, cell)
        return f"In {name}: " if name else ""

    return [StudyWarning(kind, cell, grave, where(cell) + message) for kind, cell, grave, message in rows]


def abridged(found: list[StudyWarning]) -> list[tuple[str, str]]:
    """The first few of each kind, as (kind, text)."""
    lines = []
    for kind, count in Counter(warning.kind for warning in found).items():
        lines += [(kind, warning.text) for warning in found if warning.kind == kind][:SHOWN_PER_KIND]
        if count > SHOWN_PER_KIND:
            lines.append((kind, f"The view `warnings` has {count - SHOWN_PER_KIND:,} more of this kind."))
    return lines
