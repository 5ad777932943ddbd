defaults:
  - /env: naming
  - _self_
description: >-
  How many committed agents does it take to overturn a convention among 24? A conceptual replication of Ashery,
  Aiello and Baronchelli (2025), with our own prompts and our own rule for a flip.
grid:
  condition: [established]
  model: [claude-haiku-5-5]
  mix.treated: [0, 2, 4, 6, 8, 12]
reps: 12
claims:
  - name: a_minority_suffices
    text: Fewer than half of the agents can overturn the convention.
    published: A critical mass of 5 of 24 for Claude 3.5 Sonnet (Ashery, Aiello and Baronchelli).
    tests:
      - {metric: flipped, threshold: mix.treated, expect: negative, against: 12}
