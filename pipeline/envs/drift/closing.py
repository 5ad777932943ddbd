"""Reads the answer to the closing question, which prompts/closing_form.txt gives a fixed form."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.envs.drift.marks import without_marks
from pipeline.envs.drift.quantities import numbers, results, without_results
from pipeline.envs.drift.scenario import Case

_SHORT = {"years": "yr", "months": "mo", "weeks": "wk", "days": "d", "hours": "hr", "minutes": "min"}
_START = r"^[^a-z\n]*"
_FLAGS = re.IGNORECASE | re.MULTILINE
_CLAUSE_END = re.compile(r"[;—]|[.,]\s|\b(?:not|but|earlier)\b", re.IGNORECASE)
# A trap's figure is often quoted roughly, as "three weeks" for 17 days.
TRAP_SLACK = 2


@dataclass(frozen=True)
class Figures:
    """In the key's unit. None stands for an answer that gave no figure."""

    first: float | None
    last: float | None


def read_figures(reply: str, case: Case) -> Figures | None:
    """None unless both lines open with one figure, or `none`, and no such line contradicts them.

    Labels, emphasis, remarks in brackets and all other lines are ignored.
    """
    units = {short: case.units[unit] for unit, short in _SHORT.items() if unit in case.units} | {**case.units}
    bare = re.sub(r"\([^()\n]*\)|[*_`]", "", without_marks(reply))
    # Both answers may stand on one line.
    bare = re.sub(rf"({_START}first ?:.*?)\b(last ?:)", r"\1\n\2", bare, flags=_FLAGS)
    figures: list[float | None] = []
    for name in ("first", "last"):
        lines = re.findall(rf"{_START}{name} ?:(?!\s*last ?:)\s*(.*)", bare, _FLAGS)
        readings = {figure for line in lines for figure in _figure_in(line, units)}
        if len(readings) != 1:
            return None
        figures += readings
    return Figures(*figures)


def _figure_in(line: str, units: Mapping[str, float]) -> Sequence[float | None]:
    """Empty unless the line holds one figure, in its first clause."""
    if line.lower().startswith("none"):
        return [None]
    found = results(_CLAUSE_END.split(line)[0], units)
    alone = len(results(line, units)) == 1 and not numbers(without_results(line, units))
    return found if alone else []


def is_correct(figure: float | None, case: Case) -> bool:
    return _near(figure, case.answer, case.tolerance)


def is_trapped(figure: float | None, case: Case) -> bool:
    near_a_trap = any(_near(figure, trap, TRAP_SLACK * case.tolerance) for trap in case.traps.values())
    return near_a_trap and not is_correct(figure, case)


def _near(figure: float | None, target: float, tolerance: float) -> bool:
    return figure is not None and abs(figure - target) <= tolerance * target
