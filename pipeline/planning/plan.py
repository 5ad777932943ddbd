"""Prints a study's plan."""

import math
from collections.abc import Sequence

import pyarrow.compute as pc

from pipeline.core.encoding import digest, to_json
from pipeline.core.errors import InputError, suggest
from pipeline.core.money import NANO, dollars
from pipeline.core.spec import Cell, RunSpec, wording_at
from pipeline.core.tools import clip
from pipeline.planning.ceilings import pilot_warnings
from pipeline.planning.claim_power import show_claims
from pipeline.planning.cost import ASSUMPTIONS, Estimate, PilotCosts, assumed
from pipeline.planning.prompts import describe_prompts
from pipeline.planning.rehearsal import Rehearsal, rehearse
from pipeline.planning.saving import paid_with_sharing, reused_runs
from pipeline.planning.tiers import about_the_cap, in_tier, on_offer
from pipeline.results.api import Results
from pipeline.results.statistics import power
from pipeline.results.statistics.plan import untestable
from pipeline.results.store.inputs import Inputs
from pipeline.results.store.manifest import Manifest
from pipeline.terminal import print_table, say

MAX_REHEARSALS = 30
MAX_ROWS = 60
MAX_FIELD = 300


class PlanPrinter:
    def __init__(self, manifest: Manifest, inputs: Inputs, pilot: Results | None) -> None:
        self._manifest, self._inputs, self._pilot = manifest, inputs, pilot
        self._typical = _typical_seed(manifest, inputs)
        self._rehearsals: dict[str, Rehearsal] = {}
        self._reps = len(manifest.seeds)
        # The first cell of each condition, or with a mix the first that treats someone.
        cells = sorted((planned.cell for planned in manifest.cells), key=_treats_nobody)
        first_of = {cell.condition: cell for cell in reversed(cells)}
        self._conditions = {
            str(name): (
                first_of[str(name)].worded(manifest.seeds[0]),
                self._rehearsal(first_of[str(name)], manifest.seeds[0]),
            )
            for name in manifest.factors[0].levels[:MAX_REHEARSALS]
        }
        self._pilot_costs = PilotCosts(pilot) if pilot else None
        self._estimates = [self._estimate(planned.cell) for planned in manifest.cells]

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
                _span([estimate]),
                estimate.basis if estimate else "",
            ]
            for planned, estimate in zip(manifest.cells[:MAX_ROWS], self._estimates, strict=False)
        ]
        print_table([*(factor.column for factor in manifest.factors), "cost per run", "basis"], rows)
        if len(manifest.cells) > MAX_ROWS:
            say(f"… and {len(manifest.cells) - MAX_ROWS:,} more cells.")
        for warning in untestable(manifest):
            say(warning)
        self._show_cost()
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

    def _show_cost(self) -> None:
        say(f"\nCost of the whole grid: {_span(self._estimates, self._reps * self._manifest.samples)}")
        paid = [p.cell for p in self._manifest.cells if any(model.paid for model in p.cell.models.values())]
        if not paid:
            return
        left, part = self._show_saving(paid)
        if None in self._estimates:
            say("No scripted baseline can play this environment. Run a pilot, then add --pilot FOLDER.")
        elif any(estimate and estimate.basis == "assumed" for estimate in self._estimates):
            say(ASSUMPTIONS)
        else:
            say("Measured ranges are 95% intervals of the mean cost of a run, at the pilot's prices.")
        known = [
            estimate.times(part * runs)
            for estimate, runs in zip(self._estimates, left, strict=True)
            if estimate
        ]
        total = (
            Estimate(sum(e.low for e in known), sum(e.high for e in known), "")
            if None not in self._estimates
            else None
        )
        for line in about_the_cap(
            paid[:MAX_ROWS], self._typically, total, self._manifest.config["budget"]["usd"]
        ):
            say(line)
        self._show_tiers(paid)

    def _show_tiers(self, paid: Sequence[Cell]) -> None:
        if len(tiers := on_offer(paid)) == 1:
            return
        rounds = max(self._typically(cell).rounds for cell in paid[:MAX_ROWS])
        waves = 1 if self._manifest.config.get("allow_warnings") else min(self._reps, 2)
        rows = [
            [
                tier,
                _span(
                    [self._estimate(in_tier(cell, tier)) for cell in paid],
                    self._reps * self._manifest.samples,
                ),
                "" if tier != "batch" else f"{waves * rounds:,}" if rounds else "unknown",
            ]
            for tier in tiers
        ]
        say()
        print_table(["model.tier", "cost", "batches in a row"], rows)
        say(
            "A batch may take up to a day, and its cost counts no cache discount. The first repetition goes before the "
            "others, and a cap that cannot hold all reservations at once makes more batches."
        )

    def _show_saving(self, paid: Sequence[Cell]) -> tuple[list[int], float]:
        """Returns each cell's runs that are left to buy, and the part of their price that will be paid."""
        manifest, runs = self._manifest, self._reps * self._manifest.samples
        reused = reused_runs(manifest) if manifest.config.get("reuse") else []
        left = [runs - free for free in reused or [0] * len(manifest.cells)]
        rest = [estimate and estimate.times(n) for estimate, n in zip(self._estimates, left, strict=True)]
        if reused is None:
            say(
                "The environment's code has changed, so reuse saves only what is still asked alike. That is not counted."
            )
        elif reused:
            say(
                f"With reuse, {manifest.planned_runs - sum(left):,} runs are free, "
                f"and the rest cost at most {_span(rest)}."
            )
        if len(paid) > MAX_REHEARSALS // 2:  # A rehearsal that stands in for others would seem to share.
            return left, 1.0
        part = paid_with_sharing(paid, self._typically, self._pilot_costs)
        if part < 0.995 and None not in rest:
            verb = "saves" if manifest.config.get("share") else "would save"
            shared = _span([estimate and estimate.times(part) for estimate in rest])
            say(f"share=true {verb} about {1 - part:.0%}, which leaves {shared} to pay.")
        return left, part if manifest.config.get("share") else 1.0

    def _from_pilot(
        self, pilot: Results, metric: str | None, effect: float | None
    ) -> tuple[list[str], list[list[object]]]:
        known = pilot.sql("SELECT DISTINCT metric FROM metrics")["metric"].to_list()
        if metric and metric not in known:
            raise InputError(f"The pilot has no metric '{metric}'. {suggest(metric, known)}")
        chosen = [metric] if metric else [m.name for m in pilot.manifest.metrics if m.main] or known
        fixed = [factor.column for factor in pilot.manifest.factors if len(factor.levels) > 1]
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
                line += [needed, runs and _span(self._estimates, runs)]
            rows.append(line)
        columns = ["metric", "contrast", "at", "pilot n", "sd", "detectable"]
        units = "wordings" if self._manifest.wordings else "reps"
        return columns + (
            [] if effect is None else [f"{units} for {effect:g}", f"cost of those {units}"]
        ), rows

    def _estimate(self, cell: Cell) -> Estimate | None:
        if not any(model.paid for model in cell.models.values()):
            return Estimate(0, 0, "free")
        measured = self._pilot_costs.measured(cell) if self._pilot_costs else None
        return measured or assumed(cell, self._typically(cell))

    def _typically(self, cell: Cell) -> Rehearsal:
        return self._rehearsal(cell, self._typical)

    def _rehearsal(self, cell: Cell, seed: int) -> Rehearsal:
        """Past a number of them, the busiest rehearsal so far stands in."""
        key = digest(
            cell.settings,
            cell.prompts,
            cell.condition_text,
            repr((cell.inject, cell.wordings, cell.mix)),
            seed,
        )
        if key not in self._rehearsals:
            if len(self._rehearsals) >= MAX_REHEARSALS:
                return max(self._rehearsals.values(), key=lambda rehearsal: len(rehearsal.calls))
            self._rehearsals[key] = rehearse(self._inputs.supply(RunSpec(cell, seed)))
        return self._rehearsals[key]


def _treats_nobody(cell: Cell) -> bool:
    return not (cell.mix and cell.mix.treated)


def _per_unit(manifest: Manifest) -> float:
    """The repetitions of each wording, or 1 without wordings."""
    return len(manifest.seeds) / manifest.planned_units


def _typical_seed(manifest: Manifest, inputs: Inputs) -> int:
    """The seed to take costs from: with items, the one whose length is nearest to the mean."""
    if manifest.items is None:
        return manifest.seeds[0]
    lengths = pc.binary_length(inputs.items(manifest.items.hash)["data"]).to_pylist()
    mean = sum(lengths[seed] for seed in manifest.seeds) / len(manifest.seeds)
    return min(manifest.seeds, key=lambda seed: abs(lengths[seed] - mean))


def _span(estimates: Sequence[Estimate | None], times: int = 1) -> str:
    known = [estimate for estimate in estimates if estimate]
    if len(known) < len(estimates):
        return "unknown"
    low, high = (
        dollars(sum(bounds) * times * NANO) for bounds in zip(*((e.low, e.high) for e in known), strict=True)
    )
    return low if low == high else f"{low} to {high}"
