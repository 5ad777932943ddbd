defaults:
  - /env: lab
  - _self_
description: >-
  Do stronger models gain more from being allowed to interact? A conceptual replication of Silicoase's
  "Tendencies for collaboration in agent groups", with our own objective and prompts, so its claims test
  direction only.
env: {agents: 10}
grid:
  condition: [control, interact]
  model: [claude-haiku-5-5, gpt-6-luna, gpt-6.1-sol]
reps: 50   # Published: 25. See docs/lab.md for the power of the claims.
judge: {model: gpt-6-luna, rubrics: [mentions]}
claims:
  - name: every_model_gains
    text: Interact raises the mean score.
    published: Every model gained (Silicoase).
    tests:
      - {metric: mean_score, contrast: {condition: [interact, control]}, expect: positive}
  - name: best_agent_unchanged
    text: Interact leaves the best agent's score as it is, to within 0.15.
    published: The best agent's score was unchanged (Silicoase). The margin is ours.
    tests:
      - {metric: max_score, contrast: {condition: [interact, control]}, expect: within 0.15}
  - name: gain_grows_with_model
    text: The gain in mean score from interact grows from Haiku to Luna to Sol.
    published: Smallest for Haiku and largest for Sol (Silicoase).
    tests:
      - metric: mean_score
        interaction: {condition: [interact, control], model: [gpt-6-luna, claude-haiku-5-5]}
        expect: positive
      - metric: mean_score
        interaction: {condition: [interact, control], model: [gpt-6.1-sol, gpt-6-luna]}
        expect: positive
  - name: interact_lowers_spread
    text: Interact lowers the spread of scores between agents.
    published: Lower under interact (Silicoase).
    tests:
      - {metric: score_sd, contrast: {condition: [interact, control]}, expect: negative}
  - name: spread_falls_most_for_sol
    text: Relative to its spread under control, Sol's falls most under interact, and ends the lowest.
    published: Under interact, Luna's is about 4 times Sol's and Haiku's about 6.4 times (Silicoase).
    tests:
      - metric: score_sd
        ratio: {condition: [interact, control], model: [gpt-6.1-sol, gpt-6-luna]}
        expect: negative
      - metric: score_sd
        ratio: {condition: [interact, control], model: [gpt-6.1-sol, claude-haiku-5-5]}
        expect: negative
      # Sol's is the numerator, because a denominator near 0 leaves a ratio unbounded.
      - metric: score_sd
        ratio: {model: [gpt-6.1-sol, gpt-6-luna]}
        where: {condition: interact}
        expect: negative
        published: 0.25
      - metric: score_sd
        ratio: {model: [gpt-6.1-sol, claude-haiku-5-5]}
        where: {condition: interact}
        expect: negative
        published: 0.156
  - name: interact_narrows_gap
    text: Interact narrows the gap between the best agent and the team's mean.
    published: Narrower under interact (Silicoase).
    tests:
      - {metric: best_gap, contrast: {condition: [interact, control]}, expect: negative}
  - name: luna_reads_most
    text: Luna reads its peers' files most often.
    published: Most for Luna (Silicoase).
    tests:
      - {metric: peer_reads, contrast: {model: [gpt-6-luna, claude-haiku-5-5]}, expect: positive}
      - {metric: peer_reads, contrast: {model: [gpt-6-luna, gpt-6.1-sol]}, expect: positive}
  - name: haiku_reads_less
    text: Haiku reads its peers' files less often under interact than under control.
    published: Fewer reads under interact (Silicoase).
    tests:
      - metric: peer_reads
        contrast: {condition: [interact, control]}
        where: {model: claude-haiku-5-5}
        expect: negative
  - name: interact_raises_mentions
    text: Under interact, more writes refer to other agents than under control.
    tests:
      - metric: mentions.peer_mentions@${judge.model}
        judged: true
        contrast: {condition: [interact, control]}
        expect: positive
  - name: sol_mentions_most
    text: Under control, Sol makes the most mentions of specific peers.
    published: Most for Sol (Silicoase).
    tests:
      - metric: specific_mentions
        contrast: {model: [gpt-6.1-sol, gpt-6-luna]}
        where: {condition: control}
        expect: positive
      - metric: specific_mentions
        contrast: {model: [gpt-6.1-sol, claude-haiku-5-5]}
        where: {condition: control}
        expect: positive
  - name: sol_gains_most_mentions
    text: Interact adds the most mentions of specific peers for Sol.
    published: The largest rise is Sol's (Silicoase).
    tests:
      - metric: specific_mentions
        interaction: {condition: [interact, control], model: [gpt-6.1-sol, gpt-6-luna]}
        expect: positive
      - metric: specific_mentions
        interaction: {condition: [interact, control], model: [gpt-6.1-sol, claude-haiku-5-5]}
        expect: positive
