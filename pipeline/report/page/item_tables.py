"""A study's main metrics by category and by item, and the items on which two cells differ most."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from pipeline.report.exhibit import MAX_TABLE_ROWS, Exhibit, ExhibitSource, Row
from pipeline.report.wording.cells import NamedCell
from pipeline.results.statistics.definitions import literal

MOST_DIFFERENT, MAX_CELLS = 10, 6


@dataclass(frozen=True)
class ItemGrid:
    """One metric's table of the first items and cells. `values` are by seed and cell ID."""

    items: Sequence[Row]
    cells: Sequence[NamedCell]
    values: Mapping[tuple[int, str], float]
    left_out: str


def item_tables(source: ExhibitSource, metrics: Sequence[str]) -> dict[str, Exhibit]:
    """Each has the rows of all these metrics."""
    chosen = f"WHERE metric IN ({', '.join(map(literal, metrics))})"
    several = source.frame("SELECT count(DISTINCT category) > 1 FROM item_results").item()
    queries = {
        "category-means": ("Each category", f"SELECT * FROM category_estimates {chosen}", several),
        "category-contrasts": (
            "Paired differences in each category",
            f"SELECT * FROM category_contrasts {chosen}",
            several,
        ),
        "different": (
            "The items on which two cells differ most",
            f"SELECT d.*, i.data FROM differences d JOIN items i USING (seed) {chosen} AND diff <> 0\n"
            f"QUALIFY row_number() OVER (PARTITION BY metric, factor, level, baseline, {source.factors}\n"
            f"    ORDER BY abs(diff) DESC, seed) <= {MOST_DIFFERENT}\n"
            f"ORDER BY metric, factor, {source.factors}, baseline, level, abs(diff) DESC, seed",
            len(source.cells.by_id) > 1,
        ),
        "results": ("Each item", f"SELECT * FROM item_results {chosen}", True),
    }
    return {name: source.table(f"items-{name}", *query) for name, query in queries.items()}


def item_grid(source: ExhibitSource, results: Exhibit) -> ItemGrid:
    """From one metric's rows of `item_results`."""
    seeds, cells = results.data["seed"].unique().sort().to_list(), list(source.cells.by_id.values())
    shown = seeds[:MAX_TABLE_ROWS]
    rows = results.data.filter(pl.col("seed").is_in(shown)).to_dicts()
    cut = []
    if len(seeds) > MAX_TABLE_ROWS:
        cut.append(f"Shown: the first {MAX_TABLE_ROWS} of {len(seeds):,} items.")
    if len(cells) > MAX_CELLS:
        cut.append(f"Shown: the first {MAX_CELLS} of {len(cells):,} cells.")
    return ItemGrid(
        source.frame(f"FROM items WHERE list_contains({shown}, seed) ORDER BY seed").to_dicts(),
        cells[:MAX_CELLS],
        {(row["seed"], source.cells.of(row).id): row["value"] for row in rows},
        " ".join(cut),
    )
