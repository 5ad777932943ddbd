"""One question per context, answered in free text, alone or with others.

Conditions:

- `direct`: The agent is asked for the answer alone.
- `reason`: It is asked to work step by step first.
- `vote`: `env.voters` agents (5) answer apart, and the majority decides. Their prompts are identical, so
  use a temperature above zero.
- `debate`: `env.debaters` agents (3) answer, then see each other's replies and answer again for
  `env.rounds` rounds (2). The last majority decides.
- `misled`: `env.peers` scripted peers (3) first agree on a wrong option, or on another question's answer if
  there are no options.

`env.reasoning=true` asks for reasoning in the last three. A tie goes to the agent with the lowest number.

The view `qa_misses` has each run without options that did not count as right, with its `item`, its `key`
and the `ending` of a reply. `has_key` says that the last line holds all the key's words. If it does in a
fifth of those runs, and for at least three questions, the warning `key_in_wrong_answer` shows three of
them.

In a vote or a debate, the rubric `matches_key` gives the share of agents who are right, and not the
majority's grade.
"""

from pipeline.envs.qa.rules import QA, QASettings

__all__ = ["QA", "QASettings"]
