"""Prints a study's plan."""

import math

from pipeline.core.encoding import to_json
from pipeline.core.errors import InputError, suggest
from pipeline.core.spec import Cell, wording_at
from pipeline.core.tools import clip
from pipeline.planning.bill import Bill, in_columns
from pipeline.planning.ceilings import pilot_warnings
from pipeline.planning.claim_power import show_claims
from pipeline.planning.prompts import describe_prompts
from pipeline.planning.rehearsal import MAX_REHEARSALS, Rehearsals
from pipeline.planning.windows import window_warnings
from pipeline.results.api import Results
from pipeline.results.statistics import power
from pipeline.results.statistics.plan import untestable
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.terminal import print_table, say

MAX_ROWS = 60
MAX_FIELD = 300


class PlanPrinter:
    def __init__(self, manifest: Manifest, inputs: Inputs, pilot: Results | None) -> None:
        self._manifest, self._inputs, self._pilot = manifest, inputs, pilot
        self._rehearsals = Rehearsals(manifest, inputs)
        self._reps = len(manifest.seeds)
        # The first cell of each condition, or with a mix the first that treats someone.
        cells = sorted((planned.cell for planned in manifest.cells), key=_treats_nobody)
        first_of = {cell.condition: cell for cell in reversed(cells)}
        self._conditions = {
            str(name): (
                first_of[str(name)].worded(manifest.seeds[0]),
                self._rehearsals.at(first_of[str(name)], manifest.seeds[0]),
            )
            for name in manifest.factors[0].levels[:MAX_REHEARSALS]
        }
        self._bill = Bill(manifest, self._rehearsals, pilot)

    def show(self, metric: str | None, effect: float | None) -> None:
        manifest = self._manifest
        detectable = self._from_pilot(self._pilot, metric, effect) if self._pilot else None
        items, seed, unit = manifest.items, manifest.seeds[0], manifest.unit
        samples = f" × {manifest.samples:,} samples" * (manifest.samples > 1)
        say(
            f"Study {manifest.study}: {len(manifest.cells):,} cells × {self._reps:,} {unit}s{samples} "
            f"= {manifest.planned_runs:,} runs of {manifest.env}."
        )
        where = f"at seed {seed}"
        if items:
            first = self._inputs.item(items.hash, seed)
            where = f"on item {first.name}"
            say(f"{items.file} has {items.count:,} items. The first of their shuffle is:")
            for name, value in first.row.items():
                say(f"  {name}: {clip(to_json(value), MAX_FIELD)}")
        if manifest.wordings:
            where += f", in wording {wording_at(seed, manifest.wordings)} of 0 to {manifest.wordings - 1}"
        for line in describe_prompts(self._conditions, where):
            say(line)
        say("\nGrid:")
        rows = [
            [
                *(planned.levels[factor.key] for factor in manifest.factors),
                *in_columns(estimate),
                estimate.basis if estimate else "",
            ]
            for planned, estimate in zip(manifest.cells[:MAX_ROWS], self._bill.per_run, strict=False)
        ]
        print_table(
            [*(factor.column for factor in manifest.factors), "likely cost per run", "range", "basis"], rows
        )
        if len(manifest.cells) > MAX_ROWS:
            say(f"… and {len(manifest.cells) - MAX_ROWS:,} more cells.")
        for warning in (*untestable(manifest), *window_warnings(manifest, self._rehearsals)):
            say(warning)
        self._bill.show()
        self._show_power(detectable, metric)

    def _show_power(
        self, detectable: tuple[list[str], list[list[object]]] | None, metric: str | None
    ) -> None:
        manifest, pilot = self._manifest, self._pilot
        units, unit = manifest.planned_units, manifest.interval_unit
        if units < 2:
            say(f"\nOne {unit} gives no interval, and so detects nothing.")
        else:
            say(
                f"\nWith 80% power at the 5% level, {units:,} {unit}s detect a difference of "
                f"{power.detectable(units):.2f} standard deviations "
                f"of the per-{'seed' if unit == 'repetition' else unit} differences."
            )
        if manifest.wordings:
            say(
                f"More {manifest.unit}s make each wording's difference more exact. Only more wordings make up for "
                "how much the wordings differ."
            )
        if pilot is None or detectable is None:
            if manifest.analysis["claims"]:
                say("Claims share that 5%, and need more. For the power of each, add --pilot FOLDER.")
            return
        if bool(manifest.wordings) != bool(pilot.manifest.wordings):
            say("Only one of the pilot and this study has wordings, so the pilot says nothing about power.")
        else:
            say("By the pilot's standard deviations, which are rough when it is small:")
            print_table(*detectable)
            if (theirs := pilot.manifest.samples) != manifest.samples:
                say(f"These hold for the pilot's samples={theirs}. More samples of an item lower its spread.")
            if manifest.wordings:
                say(
                    f"These hold for the pilot's {_per_unit(pilot.manifest):.3g} {manifest.unit}s of each wording."
                )
            show_claims(manifest, pilot, MAX_ROWS)
        for warning in pilot_warnings(manifest, pilot, metric):
            say(warning)

    def _from_pilot(
        self, pilot: Results, metric: str | None, effect: float | None
    ) -> tuple[list[str], list[list[object]]]:
        known = pilot.sql("SELECT DISTINCT metric FROM metrics")["metric"].to_list()
        if metric and metric not in known:
            raise InputError(f"The pilot has no metric '{metric}'. {suggest(metric, known)}")
        chosen = [metric] if metric else [m.name for m in pilot.manifest.metrics if m.main] or known
        fixed = [factor.column for factor in pilot.manifest.factors if factor.varies]
        rows = []
        for row in (
            pilot.sql("FROM contrasts WHERE list_contains(?, metric)", [chosen]).head(MAX_ROWS).to_dicts()
        ):
            where = " ".join(f"{column}={row[column]}" for column in fixed if row[column] is not None)
            sd = row["sd"] if row["sd"] and math.isfinite(row["sd"]) else None
            line = [row["metric"], f"{row['level']} - {row['baseline']}", where, row["n"], sd]
            line.append(sd and power.detectable(self._manifest.planned_units, sd))
            if effect is not None:
                needed = power.repetitions(effect, sd) if sd else None
                runs = needed and round(needed * _per_unit(pilot.manifest)) * pilot.manifest.samples
                line += [needed, runs and in_columns(self._bill.for_runs(runs))[0]]
            rows.append(line)
        columns = ["metric", "contrast", "at", "pilot n", "sd", "detectable"]
        units = "wordings" if self._manifest.wordings else "reps"
        return columns + (
            [] if effect is None else [f"{units} for {effect:g}", f"likely cost of those {units}"]
        ), rows


def _treats_nobody(cell: Cell) -> bool:
    return not (cell.mix and cell.mix.treated)


def _per_unit(manifest: Manifest) -> float:
    """The repetitions of each wording, or 1 without wordings."""
    return len(manifest.seeds) / manifest.planned_units
