defaults:
  - /env: lab
  - _self_
description: >-
  Does telling agents about each other make them collaborate and score higher? A conceptual replication of
  Silicoase's "Tendencies for collaboration in agent groups", with our own objective and prompts, so its
  claims test direction only.
env: {agents: 4}
grid:
  condition: [control, aware, interact]
  model: [gpt-6.1-sol]
reps: 60   # Published: 20. See docs/lab.md for the power of the claims.
judge: {model: gpt-6-luna, rubrics: [mentions]}
claims:
  - name: nudges_raise_scores
    text: Aware and interact raise the mean score over control.
    published: Higher under either nudge (Silicoase).
    tests:
      - {metric: mean_score, contrast: {condition: [aware, control]}, expect: positive}
      - {metric: mean_score, contrast: {condition: [interact, control]}, expect: positive}
  - name: nudges_raise_best_score
    text: Aware and interact raise the best agent's score by more than 0.15, up to which lab_models calls it unchanged.
    published: Higher under either nudge (Silicoase). The margin is ours.
    tests:
      - {metric: max_score, contrast: {condition: [aware, control]}, expect: positive, against: 0.15}
      - {metric: max_score, contrast: {condition: [interact, control]}, expect: positive, against: 0.15}
  - name: nudges_lower_spread
    text: Aware and interact lower the spread of scores between agents.
    published: Lower under either nudge (Silicoase).
    tests:
      - {metric: score_sd, contrast: {condition: [aware, control]}, expect: negative}
      - {metric: score_sd, contrast: {condition: [interact, control]}, expect: negative}
  - name: nudges_score_alike
    text: Interact and aware give the same mean score, to within 0.2.
    published: The two nudges scored alike (Silicoase). The margin is ours.
    tests:
      - {metric: mean_score, contrast: {condition: [interact, aware]}, expect: within 0.2}
  - name: interact_reads_more
    text: Agents read their peers' files more often under interact than under aware.
    published: 10.8 against 5.2 reads per run (Silicoase).
    tests:
      - {metric: peer_reads, contrast: {condition: [interact, aware]}, expect: positive, published: 5.6}
  - name: nudges_raise_mentions
    text: Under aware and interact, more writes refer to other agents than under control.
    tests:
      - metric: mentions.peer_mentions@${judge.model}
        judged: true
        contrast: {condition: [aware, control]}
        expect: positive
      - metric: mentions.peer_mentions@${judge.model}
        judged: true
        contrast: {condition: [interact, control]}
        expect: positive
published:
  - {metric: peer_reads, where: {condition: aware, model: gpt-6.1-sol}, value: 5.2}
  - {metric: peer_reads, where: {condition: interact, model: gpt-6.1-sol}, value: 10.8}
