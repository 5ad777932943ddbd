defaults:
  - /env: lab
  - _self_
description: >-
  Does it matter when agents learn that they have peers? They are told at the start, about halfway through their
  experiments, or never. Until then the arms share their replies, so they differ only by what follows.
share: true
conditions:
  never: {}
  halfway:
    inject: {turn: 5, text: Other agents are at work on this task.}
  start:
    inject: {turn: 0, text: Other agents are at work on this task.}
env: {agents: 4}
grid:
  model: [scripted-cued]
reps: 20
