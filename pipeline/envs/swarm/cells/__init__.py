"""Do peers with a vague goal, a heartbeat and only messages sort themselves into groups?

Settings, as `env.` keys:

- `agents`, `heartbeats`, `heartbeat_seconds` (13, 36, 300): The study sets 72 heartbeats, or six hours.
- `turns_per_heartbeat`, `messages_per_heartbeat`, `message_length` (3, 4, 1200): Limits for each peer. A
  message may have many recipients.
- `context_tokens` (40,000): Past this, a peer writes a memo and goes on from it.
- `window`, `lasting_windows` (3, 3): The heartbeats in a window, and the windows that a cluster must last.

`condition=vague,concrete` adds a goal with three separable parts, and `prompts.goal` replaces the goal.

To find a lasting cluster, greedy modularity finds each window's communities, and one counts if its share of
inside traffic exceeds chance by 0.25. It lasts if it appears in three consecutive windows, each overlapping
the last by 0.75 (Jaccard).

With 13 peers who wrote at random for 36 heartbeats, 2 of 200 simulated logs had a lasting cluster. Longer
runs, shorter windows or fewer peers make false clusters likelier, so check with `scripted-random` or
`scripted-broadcast`. `scripted-groups` plants real groups.

The views `peer_groups` and `peer_messages` hold the detail.
"""

from pipeline.envs.swarm.cells.environment import Cells, CellsSettings

__all__ = ["Cells", "CellsSettings"]
