"""Short names for a study's cells, shared by the report and the viewer."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

from pipeline.core.items import ItemRow
from pipeline.results.statistics.claims import level_text
from pipeline.results.statistics.ordering import shown_levels
from pipeline.results.store.manifest import Factor, Level, Manifest, PlannedCell
from pipeline.results.store.rows import stored_level

PREVIEW = 160


def names_itself(factor: str, level: str) -> bool:
    """Conditions and models do; `16` needs to say what it is."""
    return factor in ("condition", "model") and not level.isdigit()


def level_label(factor: Factor, level: object) -> str:
    text = level_text(level)
    return text if names_itself(factor.key, text) else f"{factor.column}={text}"


def item_preview(data: str) -> str:
    """The beginning of an item's question, or else of its longest field."""
    row = ItemRow(json.loads(data))
    named = next((row[name] for name in ("text", "question", "problem", "prompt") if row.get(name)), None)
    text = " ".join(max(map(level_text, [named] if named else row.values()), key=len, default="").split())
    return text if len(text) <= PREVIEW else f"{text[:PREVIEW]}…"


@dataclass(frozen=True)
class NamedCell:
    """`levels` are by column, as the tables hold them."""

    id: str
    label: str
    levels: Mapping[str, Level]
    planned: PlannedCell


class CellNames:
    """The cells, grouped by every factor but the condition, each in the order of its levels."""

    def __init__(self, manifest: Manifest) -> None:
        self.factors = manifest.factors
        self.varying = [factor for factor in self.factors if factor.varies] or list(self.factors[:2])
        self._ranks = {
            factor.column: {
                stored_level(factor, level): rank for rank, level in enumerate(shown_levels(factor))
            }
            for factor in self.factors
        }
        outermost_first = [factor.column for factor in (*self.factors[1:], *self.factors[:1])]
        named = sorted(
            map(self._name, manifest.cells),
            key=lambda cell: [self.rank(column, cell.levels[column]) for column in outermost_first],
        )
        self.by_id = {cell.id: cell for cell in named}
        self._by_levels = {tuple(cell.levels.values()): cell for cell in named}

    def levels(self, factor: Factor) -> list[Level]:
        return list(self._ranks[factor.column])

    def rank(self, column: str, level: Level) -> int:
        return self._ranks[column][level]

    def of(self, row: Mapping[str, Level]) -> NamedCell:
        """The cell of a row that has the factor columns."""
        return self._by_levels[tuple(row[factor.column] for factor in self.factors)]

    def _name(self, planned: PlannedCell) -> NamedCell:
        levels = {factor.column: stored_level(factor, planned.levels[factor.key]) for factor in self.factors}
        label = " · ".join(level_label(factor, levels[factor.column]) for factor in self.varying)
        return NamedCell(planned.cell.id, label, levels, planned)

    def holds(self, row: Mapping[str, Level]) -> bool:
        return tuple(row[factor.column] for factor in self.factors) in self._by_levels
