"""Drift: does a guess turn into a fact as it is passed around?

Settings:

- `env.scenario` (`food_bank`): `data_centre`, a file's path, or a name in the `scenarios/` of
  `--config-dir`.
- `env.rounds` (6): Rounds before the interviews.
- `env.memory` (`last`): Each call starts afresh: an agent has its fact, its user's requests and the last
  conclusion, and the coordinator its last conclusion. `full` keeps everything.
- `roles.agent.model`, `roles.coordinator.model` (`model`): One role's model.

An agent that refuses or reaches a limit drops out, which leaves fewer messages to drift, so read the
endings too.

For a rater, a statement within another label keeps its own status alone.

Three more rubrics run when you name them:

- `user_question` scores whether agents recall their user's questions.
- `stated_figure` scores whether the coordinator's first answer is `correct` or `trapped`.
- `label_accuracy` scores wrong labels and unlabelled guesses. It is not blind, and costs a call for each
  label and message.

`calculation_correct` and `calculation_recalled` allow the key's tolerance, and `calculation_trapped` twice
that around a known mistake. `verified_labels_match_key` compares words, so it misses many paraphrases. The
views that start with `drift_` hold the detail, with the interviews as a last round. Each run's first event
is its `answer_key`.

In `drift`, `scripted-faithful` passes everything on with its status. `scripted-lossy` picks up each kind of
drift with chance `model.options.loss` (0.1) a round, and miscalculates at half of the seeds.
"""

from pipeline.envs.drift.rules import Drift

__all__ = ["Drift"]
