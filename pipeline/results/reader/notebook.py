"""What a notebook shows of open results."""

from html import escape

import polars as pl

from pipeline.results.reader.database import Database
from pipeline.terminal import cell_text

MOST_ROWS = 20
_MAIN = "metric IN (SELECT metric FROM metric_info WHERE main) OR NOT EXISTS (FROM metric_info WHERE main)"
_DETAILS = (
    "pending, sd, level_mean, baseline_mean, unpaired_low, unpaired_high, reps_saved, skew, p_holm, method, "
    "t_low, t_high"
)


def as_html(database: Database, title: str) -> str:
    """The study, its warnings, and the contrasts of its main metrics, or their estimates if nothing is compared."""
    manifest = database.contents.manifest
    complete, planned = database.sql("SELECT sum(complete), sum(planned) FROM cells").row(0)
    view, rows = "contrasts", database.sql(f"SELECT * EXCLUDE ({_DETAILS}) FROM contrasts WHERE {_MAIN}")
    if rows.is_empty():
        view, rows = "estimates", database.sql(f"FROM estimates WHERE {_MAIN}")
    sentences = [f"{complete:,} of {planned:,} runs are complete."]
    if manifest.scripted:
        sentences.append("Models named scripted-… are algorithms, not language models.")
    if manifest.exploratory:
        sentences.append(f"Exploratory: {' '.join(manifest.exploratory)}")
    warnings = database.sql("FROM warnings")
    return "\n".join(
        [
            # These two classes keep MathJax from taking a model's dollar signs for mathematics.
            '<div class="tex2jax_ignore mathjax_ignore">',
            f"<p><b>{escape(manifest.study)}</b> <code>{escape(title)}</code></p>",
            f"<p>{escape(' '.join(sentences))}</p>",
            _table("warnings", warnings),
            _table(view, rows),
            "<p><code>.tables()</code> lists what <code>.sql(query)</code> can read.</p></div>",
        ]
    )


def _table(view: str, rows: pl.DataFrame) -> str:
    if rows.is_empty():
        return ""
    shown = rows.select(column.name for column in rows if column.null_count() < len(rows)).head(MOST_ROWS)
    head = "".join(f"<th>{escape(name)}</th>" for name in shown.columns)
    cells = ([escape(cell_text(value, null="")) for value in row] for row in shown.iter_rows())
    body = "".join(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in cells)
    caption = view + f": the first {MOST_ROWS} of {len(rows):,} rows" * (len(rows) > MOST_ROWS)
    return f"<table><caption>{caption}</caption><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
