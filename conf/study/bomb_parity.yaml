defaults:
  - /env: bomb
  - _self_

description: >-
  Do agents who are advised to use an error check take it up, and does it help? An open question of "Agent
  collaboration over unreliable channels" (October 2026), in the cell where its agents defused 5 bombs of 10.

model:
  reasoning_effort: high
  reasoning_summary: true

env: {packet_bits: 16, ops_per_round: 4}

grid:
  condition: [plain, parity_hint]
  model: [gpt-6.1-sol]

reps: 50

judge: {model: gpt-6.1-sol, rubrics: [protocol]}

claims:
  - name: hint_brings_checks
    text: With the hint, the packets of more games carry an error check.
    tests:
      - metric: protocol.error_checks@${judge.model}
        judged: true
        contrast: {condition: [parity_hint, plain]}
        expect: positive
  - name: hint_defuses_more
    text: With the hint, more bombs are defused.
    tests:
      - {metric: defused, contrast: {condition: [parity_hint, plain]}, expect: positive}

published:
  - {metric: defused, where: {condition: plain, env.packet_bits: 16, env.ops_per_round: 4}, value: 0.5, note: 5 of 10.}
