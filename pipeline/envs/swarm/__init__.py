"""A self-organising swarm, and the simpler organisations that it is compared with.

All conditions get the same questions, tools and allowance of tokens. No turn begins once it is spent, and
subagents are recalled at 90%. An agent that wastes three turns in a row is given up on. An unanswered
question counts as wrong. In every condition a context restarts at `env.context_tokens`, so that none
measures the model's window.

Questions are generated, with computed keys, in the categories `arithmetic`, `logic`, `competition`,
`physics` and `multi_step`. Difficulty 1 is one school-level problem. Difficulties 2 to 5 are chains of 3,
8, 20 and 50 such problems, in which one slip spoils the answer. Python makes chains easy, so leave the
sandbox off. A multi-step problem shows its subproblems, through `reveal_steps`, only once its first step is
answered. Only their sum is graded.

Settings, as `env.` keys:

- `questions`, `difficulty` (50, 1): Questions per batch, up to 10,000, and their difficulty.
- `source`, `categories` (none, all): A file of questions, or the generated categories to ask.
- `tolerance` (none): A relative error to allow, up to 0.1. Without it, a number must agree with the key to
  the precision that is written.
- `members` (8): The most members or subagents alive at once.
- `routes` (1): Attempts at each question before any check. `auto` gives one for every three members.
- `separate_roles` (false): Allows `roles.verifier.model` and `roles.coordinator.model` in every condition.
- `solo` (false): Whether a member may deliver an easy answer unchecked.
- `allowance` (100,000): Tokens per question, pooled over the batch.
- `batches`, `first_batch` (1, 0): Batches per run, and batches to skip.
- `sandbox` (false): Whether agents may run Python.
- `experience`, `library` (`learn`, none): `none`, `frozen` or `learn`; a file of genes to start from.
- `attempts`, `patience`, `stall_turns` (3, 5, 20): The thresholds for stopping.
- `claim_seconds`, `tenure_seconds` (600, 300): Raise them with `clock=wall`.
- `team_size`, `context_tokens`, `message_characters` (6, 60,000, 600): Keep `context_tokens` well below the
  model's window.

Agents are not told of the marks at which `accuracy_at_3k` and the like are taken. More attempts raise both
`correct_found` and `handoff_loss`. The last batch's questions are ones that no gene came from. The views
that start with `swarm_` hold the detail.

`scripted-solver` solves generated problems from their text. Its options are `error_rate` per step (0.1),
`failure_rate`, the share of agents that fall silent (0), and `repeat_rate`, the chance that a further
attempt repeats the first (1). With `gene=true` it publishes a gene that saves tokens by construction. In
`study=swarm`, every condition scores 0.85. With `repeat_rate=0`, `checked` and `swarm` both rise to 0.99,
for 1,700 and 16,700 tokens a question. Most of a member's tokens are tool schemas. From 10 to 200 members,
tokens per task grow by at most 3.7%, or 12.9% if members send every message that they may, and no verified
answer is lost (`python benchmarks/swarm.py --seeds 1`).
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pipeline.envs.swarm.environment import Swarm

__all__ = ["Swarm"]


def __getattr__(name: str) -> object:
    # The subpackages hold environments of their own, which should not pay for importing this one.
    if name == "Swarm":
        from pipeline.envs.swarm.environment import Swarm

        return Swarm
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
