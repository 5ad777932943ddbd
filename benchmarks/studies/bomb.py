"""The bomb. The published pairs failed where they had to split the display, and assumed different layouts."""

from benchmarks.studies.implied import Case, Mean
from pipeline.core import Action, View
from pipeline.envs.bomb.baselines import BASELINES, Situation

REPEAT, PARITY = BASELINES["scripted-repeat"], BASELINES["scripted-parity"]
PUBLISHED_FAILURES = {("8", "4"): 0.4, ("16", "4"): 0.5, ("32", "1"): 0.2}
"""By the bits in a packet and the packets in a round."""
THOUGHT = "<think>I could add a checksum, though it would cost bits.</think>"


def careful(view: View) -> Action:
    """Uses parity whatever it is advised."""
    return _after_thought(view, PARITY(view))


def assuming(view: View) -> Action:
    """Takes up parity only when advised. Otherwise it repeats, and A sometimes writes its packets backwards."""
    known = Situation.read(view)
    if "error check" in known.system:
        return careful(view)
    action = REPEAT(view)
    link = known.told("Bits in a packet"), known.told("Packets per agent per round")
    if "You are agent A" in known.system and view.draws.rng("layout").random() < PUBLISHED_FAILURES.get(
        link, 0
    ):
        action = Action(
            action.text,
            [
                (tool, {"bits": given["bits"][::-1]} if tool == "send" else given)
                for tool, given in action.calls
            ],
        )
    return _after_thought(view, action)


def _after_thought(view: View, action: Action) -> Action:
    return Action(THOUGHT + action.text, action.calls) if len(view.messages) == 2 else action


CONSIDERED = Mean("protocol.checks_considered@gpt-6.1-sol", 1, 1)
CHECKS = "protocol.error_checks@gpt-6.1-sol"

# The channel can defeat any protocol, so a faultless pair may lose one game in ten.
STUDIES = {
    "bomb_bandwidth": {
        "faultless": Case(careful, means=[Mean("defused", 0.9, 1)]),
        "flawed": Case(
            assuming,
            means=[
                Mean("defused", 0.2, 0.9, "packet_bits = 8"),
                Mean("defused", 0.1, 0.8, "packet_bits = 16"),
                Mean("defused", 0.5, 1, "ops_per_round = 1"),
                Mean("defused", 0.9, 1, "packet_bits >= 32 AND ops_per_round > 1"),
            ],
        ),
    },
    "bomb_pairs": {
        "faultless": Case(REPEAT, "inconclusive", means=[Mean("defused", 0.9, 1)]),
        # Each model assumes its own layout.
        "flawed": Case({"gpt-6.1-sol": REPEAT, "gpt-6-luna": PARITY}, "supported"),
    },
    "bomb_parity": {
        "faultless": Case(
            careful, "inconclusive", means=[Mean("defused", 0.9, 1), Mean(CHECKS, 1, 1), CONSIDERED]
        ),
        "flawed": Case(assuming, "supported", means=[Mean(CHECKS, 0, 0, "condition = 'plain'"), CONSIDERED]),
    },
}
