"""Coverage of a mix's effects and of thresholds, in games that run through the whole product.

Each game holds a thousand independent studies, one for each metric, so that one sweep measures a coverage.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from scipy.special import expit

from pipeline.core import Action, Script, Settings
from pipeline.testing import run_in_process

TARGET = 0.93
STUDIES, SWEEPS = 500, 4
SEATS, TREATED = 6, 2
DIRECT = -1.0
LEVELS, THRESHOLD = range(8), 3.3


class Planted(Settings):
    spillover: float = 0.0
    width: float = 1.0


class Goods(Script[Planted]):
    """Seats differ, a run's agents share some of their luck, and the treated vary in how much they respond."""

    settings_type = Planted
    baselines = {"scripted-silent": lambda view: Action()}

    async def play(self) -> None:
        players = [self.spawn(f"player{seat}", "") for seat in range(SEATS)]
        treated, draws = np.array([player.treated for player in players]), self.world.draws
        # The part that matching cannot remove stands for a model's own randomness, and so is drawn anew in each cell.
        anew = draws.rng("replies", int(treated.sum()))
        values = np.arange(SEATS) + draws.rng("world").normal(size=(STUDIES, 1))
        values = values + anew.normal(size=(STUDIES, 1)) + anew.normal(size=(STUDIES, SEATS))
        if treated.any():
            values += np.where(
                treated, DIRECT * anew.exponential(size=(STUDIES, SEATS)), self.settings.spillover
            )
        for study, row in enumerate(values):
            for player, value in zip(players, row, strict=True):
                self.world.score(f"study{study}", value, agent=player.name)


class Tipping(Script[Planted]):
    """The chance of a flip is logistic in the number of treated seats. Half of a run's luck is its seed's."""

    settings_type = Planted
    baselines = Goods.baselines

    async def play(self) -> dict[str, bool]:
        count = sum(self.spawn(f"player{seat}", "").treated for seat in LEVELS[1:])
        shared, own = self.world.draws.rng("world"), self.world.draws.rng("replies", count)
        luck = np.where(own.random(STUDIES) < 0.5, shared.random(STUDIES), own.random(STUDIES))
        flipped = luck < expit((count - THRESHOLD) / self.settings.width)
        return {f"study{study}": bool(flip) for study, flip in enumerate(flipped)}


def print_table() -> list[str]:
    """Returns the misses."""
    missed = []
    print("| Quantity | Repetitions | Studies with an interval | Coverage |\n|---|---|---|---|")
    for name, reps, rows, truth in _results():
        given = rows.drop_nulls("ci_low")
        coverage = ((given["ci_low"] <= truth) & (truth <= given["ci_high"])).to_numpy().mean()
        print(
            f"| {name} | {reps} | {len(given) / len(rows):.1%} of {len(rows):,} | {coverage:.1%} |",
            flush=True,
        )
        if coverage < TARGET:
            missed.append(f"{name} at {reps} repetitions covers {coverage:.1%}, against {TARGET:.0%}.")
    return missed


def _results() -> Iterator[tuple[str, int, pl.DataFrame, float]]:
    for reps in (10, 20):
        mix = [f"mix.seats={SEATS}", f"mix.treated=0,{TREATED}"]
        effects = _sweeps(Goods, "mix_effects", reps, *mix, "env.spillover=-0.5")
        yield "Direct effect", reps, effects.filter(effect="direct"), DIRECT
        yield "Spillover", reps, effects.filter(effect="spillover"), -0.5
        absent = _sweeps(Goods, "mix_effects", reps, *mix, "env.spillover=0", first=SWEEPS)
        yield "No spillover", reps, absent.filter(effect="spillover"), 0
        for shape, width in (("gentle", 0.8), ("steep", 0.2)):
            mix = [f"mix.seats={LEVELS[-1]}", f"mix.treated=range({len(LEVELS)})"]
            yield (
                f"Threshold, {shape}",
                reps,
                _sweeps(Tipping, "thresholds", reps, *mix, f"env.width={width}"),
                THRESHOLD,
            )


def _sweeps(game: type, view: str, reps: int, *overrides: str, first: int = 0) -> pl.DataFrame:
    """Each sweep has seeds of its own, and so its own seats."""
    found = []
    for start in range(first * 840, (first + SWEEPS) * 840, 840):
        with tempfile.TemporaryDirectory() as scratch:
            settings = [*overrides, f"seed=range({start},{start + reps})", f"out={Path(scratch, 'out')}"]
            with run_in_process(game, settings) as results:
                found.append(results.sql(f"FROM {view}"))
    return pl.concat(found)
