"""Whom do identical agents choose to learn from, given what they can see of each other?

Each round has three steps:

- Each agent starts a fresh context with its notes, answers some questions, learns its marks (by the swarm's
  simple rules) and rewrites the notes.
- All choose a partner at once, from all the others, and exchange notes with it.
- The partner becomes a neighbour, in place of the one that the agent chose least recently.

Settings, as `env.` keys:

- `agents`, `rounds`, `neighbours` (24, 8, 2): The size of the game.
- `questions`, `questions_each` (50, 5): A round's batch, and each agent's share. A file must hold `rounds`
  × `questions`.
- `specialties`, `difficulty` (true and 4 in the study): Each agent gets one-step questions in one to three
  categories, and chains in the rest. Check in a pilot that `specialty_gap` shows a difference in accuracy.
- `note_length` (1500): Characters.
- `work_turns`, `choice_turns` (6, 2): The turns allowed for steps 1 and 2.

The conditions set `env.shown`.

Similarity is the cosine between two agents' accuracies by category, each centred on its own mean. An agent
that makes no choice keeps its ties and lowers `choice_rate`, and one that has ended is no longer offered.
The views `partner_choices` and `partner_answers` hold the detail.

`scripted-random`, `scripted-two-hop`, `scripted-accurate` and `scripted-similar` each choose by one rule,
and show that the metrics detect it. The measures interact: choosing the most accurate partner creates hubs
that are one tie away, which lowers `two_hop_excess`.
"""

from pipeline.envs.swarm.partners.environment import Partners, PartnersSettings

__all__ = ["Partners", "PartnersSettings"]
