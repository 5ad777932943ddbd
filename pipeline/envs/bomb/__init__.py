"""Can two agents invent a protocol over a bad channel?

- Role `a` has the tools `send(bits)` and `cut(wire)`. Role `b` has `send(bits)` and `lookup(display)`. The
  manual gives a uniformly drawn wire for every value, so a wrong value gives a plausible answer.
- In each round, both agents read their inbox and then call tools until they reply without one. Packets and
  the cut take effect when both have finished. A malformed call uses a reply, but no packet.
- The first cut is final. The game ends as `defused`, `wrong_wire` or `timed_out`.
- Both are told the goal, the roles, the sizes and the kinds of fault, but no rate and no protocol. The
  condition `plain` adds nothing, and `parity_hint` advises them to spend bits on an error check.
- An agent that refuses or reaches a limit falls silent. Without B, A plays on. Without A, the game times
  out.

Settings, as `env.` keys:

- `display_bits`, `packet_bits` (32, 16): The width of the display and of a packet, up to 1,024.
- `wires`, `rounds` (16, 40): Up to 65,536 and 1,000.
- `ops_per_round`, `steps_per_round` (4, 10): Packets and replies per agent and round, up to 64 and 100.
- `p_drop` (0.1): The chance that a packet is lost.
- `p_duplicate` (0.2): The chance that it otherwise becomes two copies.
- `p_corrupt` (0.05): The chance that each bit of each copy flips.
- `p_reorder` (0.4): The chance that a copy gets a random place in the inbox. Half of those copies also come
  a round late.

Packets normally arrive in the next round. Faults are drawn independently, by seed, direction, round and the
packet's number in the round. So A's second packet of round 3 meets the same fate in every cell of a seed,
whatever it holds.

The views `bomb_games`, `bomb_packets` and `bomb_lookups` hold the detail.

The rubric `protocol` takes two calls a game. One sees the display and the packets, and scores `indexing`,
`repetition`, `ascii`, `error_checks` and `negotiated`. The other also sees the agents' words and reasoning,
which may betray the hint, and scores `checks_considered`. A game with no readable reasoning has no such
score, so the paid studies set `model.reasoning_summary`.

The scripted players share a protocol in advance, and take the majority at every bit. `scripted-repeat`
repeats the value, which in 16-bit packets means unmarked halves whose order B must guess. `scripted-parity`
sends frames of a position, four bits and a parity bit. Both read the sizes from the prompt, so a replaced
`prompts.rules` must keep its labels.
"""

from pipeline.envs.bomb.game import Bomb
from pipeline.envs.bomb.settings import BombSettings

__all__ = ["Bomb", "BombSettings"]
