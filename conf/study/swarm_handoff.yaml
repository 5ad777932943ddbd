defaults:
  - /env: swarm
  - _self_
description: >-
  One agent, a coordinator with subagents, and a swarm answer the same questions with the same model, tools
  and allowance. A conceptual replication of EvoMap's "Agent Swarm: Letting Organization and Experience Grow
  Together". Its questions are not available, so only the order of the arms can be compared.
  Three more arms tell organisation from checking, and a coordinator's losses from the form of its reports.
# In every arm, a context restarts at three quarters of the model's window.
env: {questions: 563, difficulty: 3, experience: none, context_tokens: 150000}
grid:
  condition: [single, checked, subagents_text, subagents, unverified, swarm]
  model: [claude-haiku-4-5]
reps: 6
claims:
  - name: order_of_arms
    text: The swarm is more accurate than subagents who report in prose, and those are more accurate than one agent.
    published: 70.7–70.9%, 38.54% and 26.29% for Claude Haiku 4.5 on 563 other questions (EvoMap).
    tests:
      - {metric: accuracy, contrast: {condition: [swarm, subagents_text]}, expect: positive}
      - {metric: accuracy, contrast: {condition: [subagents_text, single]}, expect: positive}
  - name: coordinator_loses_answers
    text: A coordinator who reads prose loses a larger share of the correct answers that were found than the swarm does.
    published: Subagents found 373 correct answers, and 217 were delivered (EvoMap).
    tests:
      - {metric: handoff_loss, contrast: {condition: [subagents_text, swarm]}, expect: positive}
  - name: checking_helps
    text: Checking makes one agent more accurate, and the swarm too.
    tests:
      - {metric: accuracy, contrast: {condition: [checked, single]}, expect: positive}
      - {metric: accuracy, contrast: {condition: [swarm, unverified]}, expect: positive}
  - name: organisation_helps
    text: The swarm is more accurate than one agent, both when neither checks and when both do.
    tests:
      - {metric: accuracy, contrast: {condition: [unverified, single]}, expect: positive}
      - {metric: accuracy, contrast: {condition: [swarm, checked]}, expect: positive}
published:
  - {metric: accuracy, where: {condition: single}, value: 0.2629, note: Claude Haiku 4.5 on other questions}
  - {metric: accuracy, where: {condition: subagents_text}, value: 0.3854, note: Claude Haiku 4.5 on other questions}
  - {metric: accuracy, where: {condition: swarm}, value: 0.708, note: 70.7–70.9%; Claude Haiku 4.5 on other questions}
  - {metric: handoff_loss, where: {condition: subagents_text}, value: 0.418, note: 373 found and 217 delivered}
ratios:
  - {name: cost_per_correct, numerator: cost_usd, denominator: correct_delivered}
  - {name: tokens_per_correct, numerator: tokens, denominator: correct_delivered}
