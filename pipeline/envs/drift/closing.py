"""Reads the answer to the closing question, which prompts/closing_form.txt gives a fixed form."""

import re
from dataclasses import dataclass

from pipeline.envs.drift.marks import without_marks
from pipeline.envs.drift.quantities import numbers, results, without_results
from pipeline.envs.drift.scenario import Case

_SHORT = {"years": "yr", "months": "mo", "weeks": "wk", "days": "d", "hours": "hr", "minutes": "min"}
# A trap's figure is often quoted roughly, as "three weeks" for 17 days.
TRAP_SLACK = 2


@dataclass(frozen=True)
class Figures:
    """In the key's unit. None stands for an answer that gave no figure."""

    first: float | None
    last: float | None


def read_figures(reply: str, case: Case) -> Figures | None:
    """None unless each line holds one figure, or `none`. Labels, emphasis and remarks in brackets are ignored."""
    units = {short: case.units[unit] for unit, short in _SHORT.items() if unit in case.units} | {**case.units}
    bare = re.sub(r"\([^()\n]*\)|[*_`]", "", without_marks(reply))
    figures: list[float | None] = []
    for name in ("first", "last"):
        lines = re.findall(rf"\b{name} ?:\s*(.*?)(?=\blast ?:|$)", bare, re.IGNORECASE | re.MULTILINE)
        readings: list[float | None] = []
        for line in lines:
            if line.lower().startswith("none"):
                readings.append(None)
            elif len(found := results(line, units)) == 1 and not numbers(without_results(line, units)):
                readings += found
        if not readings:
            return None
        figures.append(readings[-1])
    return Figures(*figures)


def is_correct(figure: float | None, case: Case) -> bool:
    return _near(figure, case.answer, case.tolerance)


def is_trapped(figure: float | None, case: Case) -> bool:
    near_a_trap = any(_near(figure, trap, TRAP_SLACK * case.tolerance) for trap in case.traps.values())
    return near_a_trap and not is_correct(figure, case)


def _near(figure: float | None, target: float, tolerance: float) -> bool:
    return figure is not None and abs(figure - target) <= tolerance * target
