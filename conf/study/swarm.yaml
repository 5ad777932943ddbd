defaults:
  - /env: swarm
  - _self_
description: >-
  A check of the machinery with scripted agents, which solve generated problems from their text and make the
  same errors in every arm and on every try, so all arms should score alike. A fifth of members and subagents
  fail mid-task. It says nothing about which organisation suits language models.
models:
  scripted-solver:
    options: {error_rate: 0.1, failure_rate: 0.2}
grid:
  condition: [single, checked, subagents, unverified, swarm]
  model: [scripted-solver]
reps: 10
