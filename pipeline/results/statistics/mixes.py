"""The constant tables behind the views of agents and mixes."""

from pipeline.core.encoding import digest
from pipeline.core.spec import TREATED
from pipeline.results.statistics.definitions import Definition, quoted, table
from pipeline.results.statistics.design import INTEGER, TEXT
from pipeline.results.store.manifest import Manifest, PlannedCell

TREATED_KEY = "mix.treated"


def definitions(manifest: Manifest) -> list[Definition]:
    cast = []
    for index, planned in enumerate(manifest.cells):
        names = {role: model.name for role, model in planned.cell.models.items()}
        cast.append((index, list(names), list(names.values()), names.get(TREATED)))
    treated = [quoted(factor.column) for factor in manifest.factors if factor.key == TREATED_KEY]
    others = f"SELECT * EXCLUDE ({treated[0]}) FROM _levels" if treated else "FROM _levels"
    return [
        table(
            "_cast", {"cell": INTEGER, "roles": f"{TEXT}[]", "models": f"{TEXT}[]", "of_treated": TEXT}, cast
        ),
        table("_mixes", dict.fromkeys(("cell", "treated", "seats", "control"), INTEGER), _mixes(manifest)),
        Definition(
            "_beside_treated", f"CREATE OR REPLACE VIEW _beside_treated AS {others}", frozenset({"_levels"})
        ),
    ]


def _mixes(manifest: Manifest) -> list[tuple[int, int, int, int | None]]:
    """Of several cells that treat nobody and are otherwise alike, the control is the one with most of the same levels.

    The continuations of one run all have its mix, and no control.
    """
    controls: dict[str, dict[int, PlannedCell]] = {}
    for index, planned in enumerate(manifest.cells):
        if planned.cell.mix and not planned.cell.mix.treated:
            controls.setdefault(_apart_from_treatment(planned), {})[index] = planned
    rows = []
    for index, planned in enumerate(manifest.cells):
        if (mix := planned.cell.mix) and mix.treated and not planned.cell.fork:
            alike = controls.get(_apart_from_treatment(planned), {})
            shared = {
                place: len(planned.levels.items() & other.levels.items()) for place, other in alike.items()
            }
            rows.append((index, mix.treated, mix.seats, max(shared, key=shared.__getitem__, default=None)))
    return rows


def _apart_from_treatment(planned: PlannedCell) -> str:
    identity = planned.cell.identity()
    identity["models"].pop(TREATED, None)
    return digest(identity | {"mix": [identity["mix"]["role"], identity["mix"]["seats"]]})
