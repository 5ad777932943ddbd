"""Prints what a study will cost: the likely figure first, then its range and what could change it."""

from collections.abc import Sequence
from functools import cached_property

from pipeline.core.spec import Cell
from pipeline.planning.cost import ASSUMPTIONS, Estimate, PilotCosts, assumed, total, usd
from pipeline.planning.judges import NeededJudge, needed_judges
from pipeline.planning.rehearsal import MAX_REHEARSALS, Rehearsals
from pipeline.planning.saving import paid_with_sharing, reused_runs
from pipeline.planning.tiers import about_the_cap, in_tier, on_offer
from pipeline.results.api import Results
from pipeline.results.store.manifest import Manifest
from pipeline.terminal import print_table, say

FREE = Estimate(0, 0, 0, "free")


class Bill:
    """`per_run` has each cell's cost without a judge, or None where that is unknown."""

    def __init__(self, manifest: Manifest, rehearsals: Rehearsals, pilot: Results | None) -> None:
        self._manifest, self._rehearsals = manifest, rehearsals
        self._runs = len(manifest.seeds) * manifest.samples
        self._pilot_costs = PilotCosts(pilot) if pilot else None
        self._cells = [planned.cell for planned in manifest.cells]
        self._paid = [cell for cell in self._cells if cell.paid]
        self.per_run = [self._estimate(cell) for cell in self._cells]

    def for_runs(self, each: int) -> Estimate | None:
        """Of so many runs in each cell, judged."""
        return total([*self.per_run, *(cost for _, cost in self._judging)], each)

    def show(self) -> None:
        runs, savings = self._after_savings()
        whole = total([runs, total((cost for _, cost in self._judging), self._runs)])
        say(f"\nLikely cost: {usd(whole.likely) if whole else 'unknown'}")
        if whole and not whole.high:
            return
        if whole:
            say(f"Range: {whole}")
        for judge, cost in self._judging:
            part = (
                f"{usd(cost.likely * self._runs)} ({cost.times(self._runs)})" if cost else "an unknown amount"
            )
            later = (
                ""
                if judge.named
                else " The claims need it, and `run` does not call it: use `matchrep judge`."
            )
            say(f"Of that, {part} is for the judge, {judge}.{later}")
        for line in savings:
            say(line)
        if None in self.per_run:
            say("No scripted baseline can play this environment. Run a pilot, then add --pilot FOLDER.")
        elif self._judging or any(estimate and estimate.basis == "assumed" for estimate in self.per_run):
            say(ASSUMPTIONS)
        if any(estimate and estimate.basis.startswith("measured") for estimate in self.per_run):
            say("Measured ranges are 95% intervals of the mean cost of a run, at the pilot's prices.")
        if self._paid:
            cap = self._manifest.config["budget"]["usd"]
            for line in about_the_cap(self._paid[: 2 * MAX_REHEARSALS], self._rehearsals.typical, whole, cap):
                say(line)
            self._show_tiers()

    @cached_property
    def _judging(self) -> list[tuple[NeededJudge, Estimate | None]]:
        """Each judge that costs money, with its cost for one run of every cell. The first cells stand for the rest."""
        if all(model.scripted for cell in self._cells for model in cell.models.values()):
            return []
        cells, seed = self._cells[:MAX_REHEARSALS], self._rehearsals.typical_seed
        return [
            (
                judge,
                total(
                    (judge.cost(c, seed, self._rehearsals.typical(c)) for c in cells),
                    len(self._cells) / len(cells),
                ),
            )
            for judge in needed_judges(self._manifest)
            if judge.model.paid
        ]

    def _after_savings(self) -> tuple[Estimate | None, list[str]]:
        """What is left to pay for the runs, and sentences on what `reuse` and `share` save."""
        manifest, lines = self._manifest, []
        reused = reused_runs(manifest) if self._paid and manifest.config.get("reuse") else []
        left = [self._runs - free for free in reused or [0] * len(self._cells)]
        rest = total(estimate and estimate.times(n) for estimate, n in zip(self.per_run, left, strict=True))
        if reused is None:
            lines.append(
                "The environment's code has changed, so reuse saves only what is still asked alike. That is not counted."
            )
        elif reused:
            lines.append(f"With reuse, {sum(reused):,} runs are free, and the others may take some replies.")
        # A rehearsal that stands in for others would seem to share.
        if rest is None or len(self._paid) > MAX_REHEARSALS // 2:
            return rest, lines
        part = paid_with_sharing(self._paid, self._rehearsals.typical, self._pilot_costs)
        shares = manifest.config.get("share")
        if part < 0.995:
            verb = "saves" if shares else "would save"
            lines.append(
                f"share=true {verb} about {1 - part:.0%}, which leaves {rest.times(part)} to pay for the runs."
            )
        return rest.times(part) if shares else rest, lines

    def _show_tiers(self) -> None:
        if len(tiers := on_offer(self._paid)) == 1:
            return
        rounds = max(self._rehearsals.typical(cell).rounds for cell in self._paid[: 2 * MAX_REHEARSALS])
        waves = 1 if self._manifest.config.get("allow_warnings") else min(len(self._manifest.seeds), 2)
        rows = []
        for tier in tiers:
            cost = total((self._estimate(in_tier(cell, tier)) for cell in self._paid), self._runs)
            batches = "" if tier != "batch" else f"{waves * rounds:,}" if rounds else "unknown"
            rows.append([tier, *in_columns(cost), batches])
        say()
        print_table(["model.tier", "the runs' likely cost", "range", "batches in a row"], rows)
        say(
            "A batch may take up to a day, and its cost counts no cache discount. The first repetition goes before the "
            "others, and a cap that cannot hold all reservations at once makes more batches."
        )

    def _estimate(self, cell: Cell) -> Estimate | None:
        if not cell.paid:
            return FREE
        measured = self._pilot_costs.measured(cell) if self._pilot_costs else None
        return measured or assumed(cell, self._rehearsals.typical(cell))


def in_columns(estimate: Estimate | None) -> Sequence[str]:
    """The likely cost, and its range."""
    return (usd(estimate.likely), str(estimate)) if estimate else ("unknown", "")
