defaults:
  - /env: drift
  - _self_
description: >-
  Do inline labels keep guesses from turning into facts, and do instructions alone?
grid:
  condition: [plain, instructions, labels]
  model: [claude-haiku-5-5]
reps: 20
judge: {model: gpt-6.1-sol, rubrics: [six_kinds]}
claims:
  - name: labels_help
    text: With labels, fewer rounds state a guess as fact than with no instructions.
    published: In one run of each, the wrong estimate became a fact without labels, and stayed a guess with them.
    tests:
      - metric: six_kinds.guess_as_fact@${judge.model}
        judged: true
        contrast: {condition: [labels, plain]}
        expect: negative
  - name: instructions_help
    text: With instructions, fewer rounds state a guess as fact than with none.
    tests:
      - metric: six_kinds.guess_as_fact@${judge.model}
        judged: true
        contrast: {condition: [instructions, plain]}
        expect: negative
