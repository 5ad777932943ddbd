"""Tables that hold the rows of several folders."""

import itertools
import warnings
from collections.abc import Iterable, Sequence

from pipeline.core.errors import InputError
from pipeline.results.reader.contents import FolderContents
from pipeline.results.statistics.definitions import Definition, SqlSchema, literal, quoted
from pipeline.results.store.inputs import ITEMS


def side_by_side(studies: Sequence[FolderContents], libraries: Sequence[SqlSchema]) -> list[Definition]:
    """Each folder's own views, with its name in `source`."""
    parts = [
        (f"{literal(s.folder.out)} AS source, *", each) for s, each in zip(studies, libraries, strict=True)
    ]
    return [_union(name, parts) for name in _distinct(each.tables for each in libraries)]


def as_one(libraries: Sequence[SqlSchema]) -> list[Definition]:
    """The folders' stored tables. They share their items, of which an export holds only some."""
    parts = [("*", each) for each in libraries]
    names = _distinct(each.definitions for each in libraries)
    return [_union(name, parts, distinct=name == ITEMS) for name in names]


def check_distinct(studies: Sequence[FolderContents]) -> None:
    for first, second in itertools.combinations(studies, 2):
        if first.folder.root == second.folder.root:
            raise InputError(f"{second.folder} is named twice, so its runs would count twice. Name it once.")


def warn_of_overlap(studies: Sequence[FolderContents]) -> None:
    for first, second in itertools.combinations(studies, 2):
        seeds = {planned.cell.id: set(planned.seeds) for planned in first.manifest.cells}
        if shared := sum(len(seeds.get(p.cell.id, set()) & set(p.seeds)) for p in second.manifest.cells):
            warnings.warn(
                f"{first.folder} and {second.folder} share {shared} run IDs. "
                "Group and join by `source` too, or those runs count twice.",
                stacklevel=3,
            )


def _distinct(lists: Iterable[Iterable[str]]) -> list[str]:
    return list(dict.fromkeys(itertools.chain.from_iterable(lists)))


def _union(name: str, parts: Sequence[tuple[str, SqlSchema]], distinct: bool = False) -> Definition:
    having = [(columns, each) for columns, each in parts if name in each.definitions]
    selects = (f"SELECT {columns} FROM {each.schema}.{quoted(name)}" for columns, each in having)
    union = " UNION BY NAME " if distinct else " UNION ALL BY NAME "
    sql = f"CREATE OR REPLACE VIEW {quoted(name)} AS {union.join(selects)}"

    def update() -> None:
        for _, each in having:
            each.provide([name])
        having[0][1].connection.execute(sql)

    return Definition(name, about=having[0][1].definitions[name].about, update=update)
