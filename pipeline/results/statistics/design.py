"""A study's design as the constant tables that the SQL reads: its grid, metrics, looks and claims."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline.core.environment import Metric
from pipeline.core.spec import run_id
from pipeline.results.statistics import claims, ordering
from pipeline.results.statistics.bounds import ALPHA, bounds, critical, two_sided
from pipeline.results.statistics.definitions import SQL_TYPES, Definition, quoted, shipped, table, view
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.results.store.inputs import stored_lists
from pipeline.results.store.manifest import Factor, Level, Manifest
from pipeline.results.store.rows import stored_level
from pipeline.results.store.schemas import FACTOR_TYPES

TEXT, INTEGER, REAL, BOOLEAN = "VARCHAR", "BIGINT", "DOUBLE", "BOOLEAN"

# The overall error rates between which a repeated p-value is interpolated.
_SMALL_RATES = (1e-12, 1e-9, 1e-7, 1e-5, 1e-4, 0.001, 0.003, 0.01, 0.02)
_RATES = (*_SMALL_RATES, ALPHA, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 0.999)


@dataclass(frozen=True)
class GridCell:
    levels: Mapping[str, Level]
    id: str = ""
    scripted: bool = False


def of(
    manifest: Manifest, computed: Sequence[Metric], judged: Sequence[Metric], labelled: Sequence[Metric]
) -> list[Definition]:
    """The further metrics are those of Python functions, of judging models and of people."""
    plan = AnalysisPlan.model_validate(manifest.analysis)
    compared = claims.comparisons(manifest, plan.claims)
    turns = {seed: turn for turn, seed in enumerate(manifest.seeds, 1)}
    cells = [GridCell(p.levels, p.cell.id, claims.is_scripted(p)) for p in manifest.cells]
    own = {metric.name for metric in manifest.metrics}
    runs = (
        (run_id(p.cell.id, seed, sample), index, seed, sample, turns.get(seed, len(turns)))
        for index, p in enumerate(manifest.cells)
        for seed, samples in p.samples_by_seed(manifest.samples)
        for sample in range(samples)
    )
    return [
        *grid(manifest.factors, cells),
        planned(runs),
        declared([*manifest.metrics, *(m for m in computed if m.name not in own), *labelled], judged),
        looks(
            plan.looks(len(turns)) or (len(turns),), claims.family_size(compared), wordings=manifest.wordings
        ),
        *_claims(plan, compared, manifest.exploratory, {m.name for m in computed} - own),
        table(
            "_figures",
            {
                "figure": INTEGER,
                "cell": INTEGER,
                "metric": TEXT,
                "statistic": TEXT,
                "value": REAL,
                "note": TEXT,
            },
            [
                (index, cell, figure.metric, figure.statistic, figure.value, figure.note)
                for index, figure in enumerate(plan.published)
                for cell in claims.matching(manifest, figure.where)
            ],
        ),
        table(
            "_quotients",
            {"position": INTEGER, "name": TEXT, "numerator": TEXT, "denominator": TEXT},
            [(index, r.name, r.numerator, r.denominator) for index, r in enumerate(plan.ratios)],
        ),
    ]


def scope(manifest: Manifest) -> Definition:
    """Says so if the repetitions share a history or the rows of one list, which their spread then leaves out.

    Once they draw no more than a tenth of the list between them, that part of the variance is negligible.
    """
    if manifest.cells[0].cell.fork:
        return table(
            "_scope", {"note": TEXT}, [("Speaks of this one history, which every repetition continues.",)]
        )
    shared = set()
    for planned in manifest.cells:
        for name in stored_lists(planned.cell):
            size = planned.cell.settings[name]["count"]
            # Formats 1 and 2 do not say how many rows a run reads.
            if size < 10 * len(planned.seeds) * planned.drawn.get(name, size):
                shared.add((name, size))
    lists = " and ".join(f"the {size:,} rows of env.{name}" for name, size in sorted(shared))
    note = f"Holds for {lists} only, since the repetitions share them." if shared else None
    return table("_scope", {"note": TEXT}, [(note,)])


def over_wordings(count: int) -> list[Definition]:
    """What makes the wording the unit of every view."""
    unit = f"CREATE OR REPLACE MACRO _unit_of(seed) AS seed % {count}"
    return [Definition("_unit_of", unit, is_macro=True), *shipped("wordings")]


def grid(factors: Sequence[Factor], cells: Sequence[GridCell], shown: bool = True) -> list[Definition]:
    """`_levels` holds each cell's factor columns, and `_others` the same with the varied ones NULL."""
    columns = factors if shown else ()
    levels = [cell.levels for cell in cells]
    positions = ordering.places({f.key: f.levels for f in factors}, levels)
    ranks, baselines = ordering.ranks(factors, levels), ordering.baselines(positions)
    places = {cell: place for place, cell in enumerate(ordering.shown_cells(factors, levels))}
    masked = "".join(
        f", CASE WHEN {axis} NOT IN (_axis, _across) THEN {quoted(f.column)} END AS {quoted(f.column)}"
        for axis, f in enumerate(columns, 1)
    )
    axes = f"generate_series(1, {len(factors)})"
    return [
        table(
            "_factors",
            {"axis": INTEGER, "factor": TEXT, "levels": f"{TEXT}[]", "numbers": f"{REAL}[]"},
            [
                (axis, f.column, [*map(claims.level_text, f.levels)], [*map(ordering.number, f.levels)])
                for axis, f in enumerate(factors, 1)
            ],
        ),
        table(
            "_cells",
            {
                "cell": INTEGER,
                "cell_id": TEXT,
                "scripted": BOOLEAN,
                "positions": f"{INTEGER}[]",
                "ranks": f"{INTEGER}[]",
                "is_baseline": f"{BOOLEAN}[]",
            },
            [(i, c.id, c.scripted, positions[i], ranks[i], baselines[i]) for i, c in enumerate(cells)],
        ),
        Definition(
            "_place",
            f"CREATE OR REPLACE MACRO _place(cell) AS {[places[i] for i in range(len(cells))]}[cell + 1]",
            about="Where a cell comes when cells are shown.",
            is_macro=True,
        ),
        table(
            "_levels",
            {"_cell": INTEGER} | {f.column: SQL_TYPES[FACTOR_TYPES[f.type]] for f in columns},
            [(i, *(stored_level(f, c.levels[f.key]) for f in columns)) for i, c in enumerate(cells)],
        ),
        # A factor's column may have a view's name, such as `agents`, and is no use of that view.
        replace(
            view(
                "_others",
                f"SELECT _cell, _axis, _across{masked} FROM _levels, {axes} a(_axis), {axes} b(_across)",
            ),
            mentions=frozenset({"_levels"}),
        ),
    ]


def planned(runs: Iterable[tuple[str, int, int, int, int]]) -> Definition:
    """`turn` is the seed's place in the order of running, from 1."""
    return table(
        "_planned",
        {"run_id": TEXT, "cell": INTEGER, "seed": INTEGER, "sample": INTEGER, "turn": INTEGER},
        list(runs),
    )


def declared(metrics: Sequence[Metric], judged: Sequence[Metric] = ()) -> Definition:
    by_name = {m.name: (m, False) for m in metrics} | {m.name: (m, True) for m in judged}
    return table(
        "_declared",
        {"position": INTEGER, "metric": TEXT, "kind": TEXT, "description": TEXT, "main": BOOLEAN}
        | {"defined_when": TEXT, "model_labelled": BOOLEAN},
        [
            (index, m.name, m.kind, m.description, m.main, m.defined_when, labelled)
            for index, (m, labelled) in enumerate(by_name.values())
        ],
    )


def looks(
    at: tuple[int, ...], tests: int = 1, alpha: float = ALPHA, only: int | None = None, wordings: int = 0
) -> Definition:
    """The bounds of each look, for one comparison and for each of the claims' tests."""
    same_units = wordings > 0
    single, joint = bounds(at, alpha, same_units), bounds(at, ALPHA / max(tests, 1), same_units)
    rows = []
    for index, n in enumerate(at):
        rates = {
            two_sided(bounds(at, rate, same_units)[index]): rate
            for rate in _RATES
            if len(at) > 1 and only is None
        }
        rates.pop(two_sided(critical(0)), None)
        nominal = two_sided(single[index]), single[index], two_sided(joint[index]), joint[index]
        rows.append((index + 1, n, *nominal, [*rates], [*rates.values()]))
    return table(
        "_looks",
        {"look": INTEGER, "n": INTEGER, "alpha": REAL, "z": REAL, "claim_alpha": REAL, "claim_z": REAL}
        | {"nominal": f"{REAL}[]", "overall": f"{REAL}[]"},
        [row for row in rows if only in (None, row[1])],
    )


def _claims(
    plan: AnalysisPlan, compared: Sequence[claims.PlacedTest], exploratory: Sequence[str], added: set[str]
) -> list[Definition]:
    def why_exploratory(claim: str) -> str | None:
        used = {name for c in compared if c.claim == claim for name in (*c.test.metric, c.test.minus)}
        late = [f"The metric {name} was added after the runs." for name in sorted(added.intersection(used))]
        return " ".join([*exploratory, *late]) or None

    tests = []
    for index, c in enumerate(compared):
        test, is_ratio = c.test, c.test.ratio is not None
        named = index, c.claim, c.scope, c.metric, c.label
        tests.append((*named, test.expect, test.margin, test.reference, is_ratio, test.published, c.untested))
    return [
        table(
            "_claims",
            {"claim": TEXT, "text": TEXT, "published": TEXT, "exploratory": TEXT},
            [(c.name, c.text, c.published, why_exploratory(c.name)) for c in plan.claims],
        ),
        table(
            "_tests",
            {
                "test": INTEGER,
                "claim": TEXT,
                "scope": TEXT,
                "metric": TEXT,
                "comparison": TEXT,
                "expect": TEXT,
            }
            | {"margin": REAL, "against": REAL, "is_ratio": BOOLEAN, "published": REAL, "untested": TEXT},
            tests,
        ),
        table(
            "_terms",
            {
                "test": INTEGER,
                "term": INTEGER,
                "cell": INTEGER,
                "metric": TEXT,
                "weight": INTEGER,
                "derived": TEXT,
            },
            [
                (index, place, term.cell, term.metric, term.weight, term.derived)
                for index, c in enumerate(compared)
                for place, term in enumerate(c.terms)
            ],
        ),
    ]
