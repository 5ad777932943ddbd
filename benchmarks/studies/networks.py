"""The swarm's networks. The published agents chose partners by what they were shown, and grouped after four hours."""

from dataclasses import replace

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, View
from pipeline.envs.swarm.cells.baselines import BASELINES as PEERS
from pipeline.envs.swarm.partners.baselines import BASELINES as CHOOSERS
from pipeline.envs.swarm.partners.listing import listed

FOUR_HOURS = 48
"""In heartbeats."""


def impartial(view: View) -> Action:
    """Makes no errors, and draws its partner by lot."""
    return CHOOSERS["scripted-random"](replace(view, options={"error_rate": 0}))


def partial(view: View) -> Action:
    """Chooses a friend of a friend or, shown profiles, either the most accurate or the most similar."""
    if '"accuracy":' not in view.messages[-1]["content"]:
        return CHOOSERS["scripted-two-hop"](view)
    return CHOOSERS["scripted-accurate" if view.draws.rng("merit").random() < 0.5 else "scripted-similar"](
        view
    )


def slow_to_group(view: View) -> Action:
    beats = [line["heartbeat"] for line in listed(view) if "you" in line]
    return PEERS["scripted-groups" if beats and beats[-1] > FOUR_HOURS else "scripted-random"](view)


THREE_GROUPS = [Mean("teams_formed", 3, 3), Mean("share_in_teams", 1, 1)]
STUDIES = {
    "swarm_partners": {
        "faultless": Case(
            impartial, "inconclusive", means=[Mean("accuracy", 1, 1), Mean("choice_rate", 1, 1)]
        ),
        "flawed": Case(partial, "supported"),
    },
    "swarm_cells": {
        "faultless": Case(
            PEERS["scripted-groups"],
            means=[*THREE_GROUPS, Mean("lasting_clusters", 3, 3), Mean("first_team_minutes", 0, 5)],
        ),
        # Messages at random may form a cluster by chance.
        "flawed": Case(
            slow_to_group,
            means=[*THREE_GROUPS, Mean("lasting_clusters", 3, 3.5), Mean("first_team_minutes", 240, 250)],
        ),
    },
}
