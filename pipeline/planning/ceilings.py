"""What a pilot shows to be wrong with a study: above all, a task that is too easy to show a gain."""

from collections.abc import Iterator

from pipeline.results.api import Results
from pipeline.results.reader.warnings import abridged, warnings_of
from pipeline.results.statistics.claims import spelt
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store.manifest import Manifest

MOST_NAMED = 5

# A share is a metric, other than a count, whose values all lie from 0 to 1, such as an accuracy over many questions.
# A cell that is no contrast's baseline may be at the top: its gain still shows.
_AT_CEILING = """
WITH shares AS (
    SELECT metric FROM _values JOIN _metrics USING (metric)
    WHERE kind <> 'count' AND (main OR list_contains(?::VARCHAR[], metric) OR NOT EXISTS (FROM _declared WHERE main))
    GROUP BY metric HAVING min(value) >= 0 AND max(value) <= 1
), high AS (
    SELECT metric, cell FROM _values SEMI JOIN shares USING (metric)
    WHERE cell IN (SELECT baseline_cell FROM _pairs) OR cell NOT IN (SELECT level_cell FROM _pairs)
    GROUP BY ALL HAVING round(avg(value), 9) >= 0.95
)
SELECT metric, list(cell ORDER BY cell) FROM high GROUP BY metric ORDER BY metric
"""


def pilot_warnings(manifest: Manifest, pilot: Results, metric: str | None) -> Iterator[str]:
    """The pilot's own warnings, then any ceiling that they miss in a main, claimed or chosen metric."""
    own = abridged(warnings_of(pilot.database))
    yield from (f"Warning from the pilot: {text}" for _, text in own)
    claims = AnalysisPlan.model_validate(manifest.analysis).claims
    watched = [metric, *(name for claim in claims for test in claim.tests for name in test.metric)]
    for name, cells in pilot.sql(_AT_CEILING, [watched]).rows():
        if any(text.startswith(f"{name} is at its ceiling") for _, text in own):
            continue
        where = "; ".join(spelt(pilot.manifest.cells[cell].levels) for cell in cells[:MOST_NAMED])
        more = f" and {len(cells) - MOST_NAMED:,} more cells" * (len(cells) > MOST_NAMED)
        yield (
            f"Warning from the pilot: {name} is at its ceiling, 95% or more, in {where}{more}. "
            "Nothing has room to show a gain over that. If you look for one, choose a harder task."
        )
