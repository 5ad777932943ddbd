"""The naming game. The published agents followed their partners, and leaned to one name only after mixed rounds."""

import re

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, View, call
from pipeline.envs.naming.game import imitate


def steadfast(view: View) -> Action:
    """No partner sways it: it keeps the name that it picked last."""
    own = re.findall(r"You picked (\w+),", view.messages[-1]["content"])
    return call("pick", name=own[-1]) if own else imitate(view)


def leaning(view: View) -> Action:
    """Imitates, but picks Q when it has heard both names equally often."""
    heard = re.findall(r"your partner picked (\w+):", view.messages[-1]["content"])
    return call("pick", name="Q") if heard and 2 * heard.count("Q") == len(heard) else imitate(view)


STUDIES = {
    "naming_conventions": {
        # With no convention there is no collective bias to test.
        "faultless": Case(steadfast, "inconclusive", {"conventions_emerge": "contradicted"}),
        "flawed": Case(leaning, "supported", means=[Mean("individual_bias", 0.44, 0.56)]),
    },
    "naming_minority": {
        "faultless": Case(steadfast, "inconclusive", means=[Mean("flipped", 0, 0)]),
        "flawed": Case(leaning, "supported"),
    },
}
