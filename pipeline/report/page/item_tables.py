"""A study's results by category, and the items on which two cells differ most."""

from pipeline.report.exhibit import Exhibit, ExhibitSource
from pipeline.results.statistics.definitions import literal

MOST_DIFFERENT = 10


def item_tables(source: ExhibitSource, metric: str) -> dict[str, Exhibit]:
    """For the leading metric. The views have the others."""
    chosen = f"WHERE metric = {literal(metric)}"
    several = "(SELECT count(DISTINCT category) > 1 FROM item_results)"
    queries = {
        "category-means": ("Each category", f"SELECT * FROM category_estimates {chosen} AND {several}"),
        "category-contrasts": (
            "Paired differences in each category",
            f"SELECT * FROM category_contrasts {chosen} AND {several}",
        ),
        "different": (
            "The items on which two cells differ most",
            f"SELECT d.*, i.data FROM differences d JOIN items i USING (seed) {chosen} AND diff <> 0\n"
            f"QUALIFY row_number() OVER (PARTITION BY factor, level, baseline, {source.factors}\n"
            f"    ORDER BY abs(diff) DESC, seed) <= {MOST_DIFFERENT}\n"
            f"ORDER BY factor, {source.factors}, baseline, level, abs(diff) DESC, seed",
        ),
        "results": ("Each item", f"SELECT * FROM item_results {chosen}"),
    }
    return {name: source.table(f"items-{name}", title, sql) for name, (title, sql) in queries.items()}
