"""The constant tables behind the views of a search for a cause."""

from pipeline.results.statistics.bounds import ALPHA, critical
from pipeline.results.statistics.definitions import Definition, table
from pipeline.results.statistics.design import INTEGER, REAL, TEXT
from pipeline.results.store.forks import KEPT, START, Search, purpose
from pipeline.results.store.manifest import Manifest


def definitions(manifest: Manifest, search: Search) -> list[Definition]:
    """The start's `seq` is that of the last event before the first reply."""
    points = []
    for index, cell in enumerate(planned.cell for planned in manifest.cells):
        seq = cell.fork.at if cell.fork and purpose(cell) != START else min(search.replies) - 1
        points.append((index, purpose(cell), seq, search.replies.get(seq)))
    tests = max(sum(point[1] == KEPT for point in points), 1)
    return [
        table("_points", {"cell": INTEGER, "purpose": TEXT, "seq": INTEGER, "agent": TEXT}, points),
        table(
            "_search",
            {"metric": TEXT, "tests": INTEGER, "alpha": REAL, "z": REAL},
            [(search.metric, tests, ALPHA / tests, critical(ALPHA / tests))],
        ),
    ]
