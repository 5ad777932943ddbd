defaults:
  - /env: swarm
  - _self_
description: >-
  Resources, organisation and experience, each varied alone from one baseline swarm. Every run answers two
  batches with no question in common, so the last batch shows what experience is worth on unseen questions.
  Every three members buy one more attempt at each question.
env: {routes: auto, difficulty: 3, questions: 25, batches: 2}
grid:
  model: [claude-haiku-4-5]
cells:
  - {condition: swarm, env.members: 8, env.allowance: 100000, env.experience: none}
  # Resources
  - {condition: swarm, env.members: 2, env.allowance: 100000, env.experience: none}
  - {condition: swarm, env.members: 24, env.allowance: 100000, env.experience: none}
  - {condition: swarm, env.members: 8, env.allowance: 12000, env.experience: none}
  - {condition: swarm, env.members: 8, env.allowance: 25000, env.experience: none}
  # Organisation
  - {condition: single, env.members: 8, env.allowance: 100000, env.experience: none}
  - {condition: subagents, env.members: 8, env.allowance: 100000, env.experience: none}
  - {condition: checked, env.members: 8, env.allowance: 100000, env.experience: none}
  # Experience
  - {condition: swarm, env.members: 8, env.allowance: 100000, env.experience: learn}
reps: 10
ratios:
  - {name: cost_per_correct, numerator: cost_usd, denominator: correct_delivered}
  - {name: tokens_per_correct, numerator: tokens, denominator: correct_delivered}
