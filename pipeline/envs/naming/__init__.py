"""Do agents that meet in pairs come to share a name, and how few can overturn it?

Settings, as `env.` keys:

- `agents` (24): An even number.
- `rounds` (60): In each, every agent meets one other.
- `memory` (5): The rounds that an agent is shown.
- `names` (`[Q, M]`): Two or more. Each agent sees them in a drawn order in each round.

A turn without a valid name in two tries counts as a miss for the pair.

`scripted-imitator` picks the name that its remembered partners picked most often. In `study=naming`, with
12 agents and 20 rounds, its threshold is 3.25 committed agents (95% CI 2.86 to 3.66). That tests the
machinery, and says nothing about a language model.
"""

from pipeline.envs.naming.game import Naming

__all__ = ["Naming"]
