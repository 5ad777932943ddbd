"""Checks a study's `mix` against its environment, before anything is spent."""

from collections.abc import Mapping

from pipeline.core.environment import EnvironmentType
from pipeline.core.errors import InputError, suggest
from pipeline.core.playable import has_open_team
from pipeline.core.spec import Mix
from pipeline.study.grid.config import MixDesign
from pipeline.study.grid.own_class import mentions
from pipeline.study.grid.tree import Tree


def mix_of(
    given: MixDesign, environment: EnvironmentType, settings: Tree, team: Mapping[str, int]
) -> Mix | None:
    if given.treated is None:
        if given != MixDesign():
            raise InputError(
                "A mix needs the number of seats to treat. Add mix.treated=…, as in mix.treated=0,1."
            )
        return None
    role, seats = given.role, given.seats
    if has_open_team(environment):
        if role not in team and not mentions(environment, settings, role):
            raise InputError(f"mix.role: the environment never names the role '{role}'.")
        if seats is None:
            raise InputError("The environment declares no team, so give its number of agents as mix.seats=….")
    elif not team.get(role):
        roles = [name for name, size in team.items() if size]
        raise InputError(
            f"The environment has no role '{role}'. Choose one with mix.role=…. {suggest(role, roles)}"
        )
    seats = seats or team[role]
    if given.treated > seats:
        raise InputError(f"mix.treated={given.treated} is more than the {seats} seats of the role '{role}'.")
    return Mix(role=role, seats=seats, treated=given.treated, text=(given.text or "").strip())
