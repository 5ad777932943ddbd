defaults:
  - /env: naming
  - _self_
description: >-
  Scripted imitators share a convention, and some of them are replaced by agents that always pick another name.
  How many does it take to overturn it?
env: {agents: 12, rounds: 20}
grid:
  condition: [established]
  model: [scripted-imitator]
  mix.treated: [0, 1, 2, 3, 4, 5, 6]
reps: 12
