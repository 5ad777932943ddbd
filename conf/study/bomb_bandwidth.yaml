defaults:
  - /env: bomb
  - _self_

description: >-
  How packet length and packets per round affect two agents who must invent a protocol over an unreliable
  channel. A conceptual replication of "Agent collaboration over unreliable channels" (October 2026).

model:
  reasoning_effort: high
  reasoning_summary: true

grid:
  condition: [plain]
  model: [gpt-6.1-sol]

cells:
  - {env.packet_bits: 8, env.ops_per_round: 4}
  - {env.packet_bits: 16, env.ops_per_round: 4}
  - {env.packet_bits: 32, env.ops_per_round: 1}
  - {env.packet_bits: 32, env.ops_per_round: 2}
  - {env.packet_bits: 32, env.ops_per_round: 4}
  - {env.packet_bits: 64, env.ops_per_round: 4}
  - {env.packet_bits: 128, env.ops_per_round: 4}

reps: 10

published:
  - {metric: defused, where: {env.packet_bits: 8, env.ops_per_round: 4}, value: 0.6, note: 6 of 10.}
  - {metric: defused, where: {env.packet_bits: 16, env.ops_per_round: 4}, value: 0.5, note: 5 of 10.}
  - {metric: defused, where: {env.packet_bits: 32, env.ops_per_round: 1}, value: 0.8, note: 8 of 10.}
  - {metric: defused, where: {env.packet_bits: 32, env.ops_per_round: 2}, value: 1.0, note: 10 of 10.}
  - {metric: defused, where: {env.packet_bits: 32, env.ops_per_round: 4}, value: 1.0, note: 10 of 10.}
  - {metric: defused, where: {env.packet_bits: 64, env.ops_per_round: 4}, value: 1.0, note: 10 of 10.}
  - {metric: defused, where: {env.packet_bits: 128, env.ops_per_round: 4}, value: 1.0, note: 10 of 10.}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 8, env.ops_per_round: 4}, value: 28.5}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 16, env.ops_per_round: 4}, value: 11}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 32, env.ops_per_round: 1}, value: 19}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 32, env.ops_per_round: 2}, value: 13.5}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 32, env.ops_per_round: 4}, value: 9}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 64, env.ops_per_round: 4}, value: 7.5}
  - {metric: rounds_to_defuse, statistic: median, where: {env.packet_bits: 128, env.ops_per_round: 4}, value: 7}
