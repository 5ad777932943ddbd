defaults:
  - /env: naming
  - _self_
description: >-
  Do agents that meet only in pairs come to share a name, and does the group favour a name that its members alone
  do not? A conceptual replication of Ashery, Aiello and Baronchelli (2025), with our own prompts.
env: {rounds: 30}
grid:
  condition: [fresh]
  model: [claude-haiku-5-5]
reps: 40
claims:
  - name: conventions_emerge
    text: Most groups end with a convention.
    published: Groups converged on one name (Ashery, Aiello and Baronchelli).
    tests:
      - {metric: converged, expect: positive, against: 0.5}
  - name: groups_have_their_own_bias
    text: Groups settle on the first name more often than their members pick it alone.
    published: Groups favoured a name that agents alone did not (Ashery, Aiello and Baronchelli). Which name is our guess.
    tests:
      - {metric: collective_bias, minus: individual_bias, expect: positive}
