"""The order in which levels and cells are shown: as the grid lists them, except that numbers rise."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from pipeline.results.store.manifest import Factor, Level

MOST_PAIRS = 5000
"""Along one factor. Pairs grow with the square of its levels, and 100 levels make 4,950."""


def number(level: Level) -> float | None:
    return float(level) if isinstance(level, int | float) and not isinstance(level, bool) else None


def shown_levels(factor: Factor) -> list[Level]:
    """Where numbers are mixed with other levels, such as null for no limit, those come last."""
    numbers = {value: level for level in factor.levels if (value := number(level)) is not None}
    if len(numbers) < 2:
        return list(factor.levels)
    return [*(numbers[value] for value in sorted(numbers)), *(x for x in factor.levels if number(x) is None)]


def ranks(factors: Sequence[Factor], cells: Sequence[Mapping[str, Level]]) -> list[list[int]]:
    """For each cell, the place of its level of each factor among those shown."""
    return places({factor.key: shown_levels(factor) for factor in factors}, cells)


def places(levels: Mapping[str, Sequence[Level]], cells: Sequence[Mapping[str, Level]]) -> list[list[int]]:
    """For each cell, the place of its level in each of these lists, from 1."""
    found = {
        key: {_identity(level): i for i, level in enumerate(listed, 1)} for key, listed in levels.items()
    }
    return [[found[key][_identity(cell[key])] for key in levels] for cell in cells]


def baselines(positions: Sequence[Sequence[int]]) -> list[list[bool]]:
    """For each cell and factor, whether the later levels are compared with it. Past MOST_PAIRS, only the first is."""
    found: list[list[bool]] = [[] for _ in positions]
    for axis in range(len(positions[0]) if positions else 0):
        rests = [(*cell[:axis], *cell[axis + 1 :]) for cell in positions]
        lines = defaultdict[tuple[int, ...], list[int]](list)
        for rest, cell in zip(rests, positions, strict=True):
            lines[rest].append(cell[axis])
        all_pairs = sum(math.comb(len(line), 2) for line in lines.values()) <= MOST_PAIRS
        first = {rest: min(line) for rest, line in lines.items()}
        for flags, rest, cell in zip(found, rests, positions, strict=True):
            flags.append(all_pairs or cell[axis] == first[rest])
    return found


def shown_cells(factors: Sequence[Factor], cells: Sequence[Mapping[str, Level]]) -> list[int]:
    """The cells' indices. Their own order stands unless it puts a greater number before a smaller one."""
    ranked = ranks(factors, cells)
    for axis, factor in enumerate(factors):
        if sum(number(level) is not None for level in factor.levels) < 2:
            continue
        latest: dict[tuple[int, ...], int] = {}
        for cell in ranked:
            rest = (*cell[:axis], *cell[axis + 1 :])
            if latest.get(rest, 0) > cell[axis]:
                return sorted(range(len(cells)), key=ranked.__getitem__)
            latest[rest] = cell[axis]
    return list(range(len(cells)))


def _identity(level: Level) -> object:
    """True is not 1, but 1 is 1.0."""
    return (level,) if isinstance(level, bool) else level
