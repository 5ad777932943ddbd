defaults:
  - /env: bomb
  - _self_

description: >-
  Do two different models find a protocol as well as two copies of one? An open question of "Agent collaboration
  over unreliable channels" (October 2026), in the cell where its agents defused 8 bombs of 10. Each model
  plays each role, with itself and with the other.

model:
  reasoning_effort: high
  reasoning_summary: true

env: {packet_bits: 32, ops_per_round: 1}

grid:
  condition: [plain]
  roles.a.model: [gpt-6.1-sol, gpt-6-luna]
  roles.b.model: [gpt-6.1-sol, gpt-6-luna]

reps: 40

claims:
  - name: same_model_pairs_do_better
    text: Taken together, the two pairs of one model defuse more bombs than the two mixed pairs.
    tests:
      - metric: defused
        interaction: {roles.a.model: [gpt-6.1-sol, gpt-6-luna], roles.b.model: [gpt-6.1-sol, gpt-6-luna]}
        expect: positive
