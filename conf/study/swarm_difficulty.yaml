defaults:
  - /env: swarm
  - _self_
description: >-
  What checking and organisation gain over a single agent, as questions grow from one step to a chain of fifty.
  Read the gain at each level in `contrasts`, and its change in `interactions`. It is exploratory: where a model
  leaves its ceiling and meets its floor is not known beforehand.
env: {questions: 20, experience: none}
grid:
  condition: [single, checked, unverified, swarm]
  env.difficulty: [1, 2, 3, 4, 5]
  model: [claude-haiku-4-5]
reps: 10
ratios:
  - {name: tokens_per_correct, numerator: tokens, denominator: correct_delivered}
