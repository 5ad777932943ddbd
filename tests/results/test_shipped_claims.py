"""Every claim of every shipped study, at the study's own size, on the made-up data of patterns.yaml."""

from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import yaml

from pipeline.core.environment import Metric
from pipeline.planning.claim_power import claim_powers
from pipeline.results.statistics import amendments, claims, design
from pipeline.results.statistics.definitions import SqlSchema, connect, shipped, view
from pipeline.results.statistics.plan import AnalysisPlan
from pipeline.study.grid.extension import manifest_for
from pipeline.study.grid.grid import compose

FILES = {file.stem: file for file in (Path(__file__).parents[2] / "conf/study").glob("*.yaml")}
PATTERNS = yaml.safe_load(Path(__file__).with_name("patterns.yaml").read_text())
DERIVED = """
SELECT run_id, metric, derived, value, 0e0 AS slack_low, 0e0 AS slack_high, NULL::VARCHAR AS remark
FROM _values JOIN (SELECT DISTINCT metric, derived FROM _terms) USING (metric)
"""
SIDES = {"supported": 1, "contradicted": 2}


def has_claims(study):
    written = yaml.safe_load(FILES[study].read_text())
    bases = [base for base in written.get("defaults", ()) if isinstance(base, str) and base != "_self_"]
    return bool(written["claims"]) if "claims" in written else any(map(has_claims, bases))


def made_up(manifest, sd, *patterns):
    """Values by cell and metric. Cosines give them exactly the stated means and spread, and no correlation."""
    cells = [
        {
            word
            for key, level in planned.levels.items()
            for text in [claims.level_text(level)]
            for word in (text, f"{key}={text}")
        }
        for planned in manifest.cells
    ]
    keys = [(set(str(key).split()), mean) for pattern in patterns for key, mean in pattern.items()]
    metrics = sorted(set().union(*(words for words, _ in keys)).difference(*cells))
    n, values = len(manifest.seeds), {}
    for metric in metrics:
        for cell, levels in enumerate(cells):
            if means := [mean for words, mean in keys if words <= {metric, *levels}]:
                noise = np.cos(np.pi * (1 + len(values) % (n - 1)) * (np.arange(n) + 0.5) / n)
                rate = 1.0 * (noise.argsort().argsort() < round(means[-1] * n))
                values[cell, metric] = rate if sd == "rate" else means[-1] + sd * noise / noise.std(ddof=1)
    return values


def verdicts(library, manifest, patterns):
    """By the shipped SQL and at the study's own error rate. In one query, each claim and side has metrics of its own."""
    plan = AnalysisPlan.model_validate(manifest.analysis)
    copies, rows, binary = [], [], set()
    for claim in manifest.analysis["claims"]:
        sd, *both = patterns[claim["name"]]
        for side, depth in SIDES.items():
            own = f"{claim['name']} {side} "
            tests = [
                test
                | {
                    "metric": [own + name for name in test["metric"]],
                    "minus": test["minus"] and own + test["minus"],
                }
                for test in claim["tests"]
            ]
            copies.append(claim | {"name": own.strip(), "tests": tests})
            for (cell, metric), values in made_up(manifest, sd, *both[:depth]).items():
                rows.append({"cell": cell, "metric": own + metric, "seeds": manifest.seeds, "values": values})
                binary |= {own + metric} if sd == "rate" else set()
    metrics = [Metric(name=name, kind="binary") for name in binary]
    copy = manifest.model_copy(update={"analysis": {"claims": copies}, "metrics": metrics, "items": None})
    reps, tests = len(manifest.seeds), claims.family_size(claims.comparisons(manifest, plan.claims))
    database = library.connection
    database.register("made_up", pa.Table.from_pylist(rows))
    for table in (*design.of(copy, (), (), ()), design.looks(plan.looks(reps) or (reps,), tests, only=reps)):
        database.execute(table.sql)
    return library.query("SELECT claim, scope, verdict FROM claims").fetchall()


@cache
def library_for(wordings):
    """The views are slow to create, so they are kept, and each study replaces the tables beneath them."""
    given = "SELECT cell, metric, unnest(seeds) AS seed, unnest(values) AS value FROM made_up"
    definitions = [
        view(
            "_stored_metrics", f"SELECT run_id, metric, value FROM ({given}) JOIN _planned USING (cell, seed)"
        ),
        *amendments.UNAMENDED,
        view("_committed", "SELECT run_id FROM _planned"),
        *shipped("distributions", "fixed", "methods", "pairs", "claims"),
        view("_claim_values", DERIVED),
        *(design.over_wordings(wordings) if wordings else ()),
    ]
    return SqlSchema(connect(), definitions)


def by_unit(manifest, values):
    return {
        (cell, f"{metric}{taken}"): some.reshape(-1, manifest.planned_units).mean(axis=0)
        for (cell, metric), some in values.items()
        for taken in ("", " (direct)", " (spillover)", " (threshold of treated)")
    }


@pytest.mark.parametrize("study", sorted({*filter(has_claims, FILES), *PATTERNS}))
def test_a_claims_pattern_supports_it_with_power_and_the_opposite_contradicts_it(study):
    manifest, patterns = manifest_for(compose([f"study={study}"])), PATTERNS.get(study, {})
    assert {claim["name"] for claim in manifest.analysis["claims"]} == set(patterns), "See patterns.yaml."
    found = verdicts(library_for(manifest.wordings), manifest, patterns)
    assert len(found) >= 2 * len(patterns)
    assert [row for row in found if not row[0].endswith(f" {row[2]}")] == []
    powers = [
        (name, one.scope, one.unknown or one.at(manifest.planned_units))
        for name, (sd, pattern, _) in patterns.items()
        for one in claim_powers(manifest, by_unit(manifest, made_up(manifest, sd, pattern)))
        if one.claim == name
    ]
    assert [row for row in powers if isinstance(row[2], str) or row[2] < 0.8] == []
