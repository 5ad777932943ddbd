defaults:
  - /env: lab
  - _self_
description: >-
  If only some agents are told that others are at work on the task, do they score higher, and do the others gain too?
env: {agents: 4}
mix:
  text: Other agents are at work on this task.
grid:
  condition: [control]
  model: [gpt-6.1-sol]
  mix.treated: [0, 1, 2]
share: true
reps: 60
claims:
  - name: told_agents_gain
    text: Agents that are told of the others score higher than they would untold.
    tests:
      - {metric: mean_score, effect: direct, expect: positive}
  - name: untold_agents_are_unaffected
    text: The agents that are not told score the same, to within 0.2.
    tests:
      - {metric: mean_score, effect: spillover, expect: within 0.2}
