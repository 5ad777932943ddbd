defaults:
  - /env: drift
  - _self_
description: >-
  Do inline labels keep guesses from turning into facts, and do instructions alone? The drift itself
  is scored afterwards, by `matchrep judge OUT --rubric six_kinds model=gpt-6.1-sol`.
grid:
  condition: [plain, instructions, labels]
  model: [claude-haiku-5-5]
reps: 20
claims:
  - name: labels_help
    text: With labels, fewer rounds state a guess as fact than with no instructions.
    published: In one run of each, the wrong estimate became a fact without labels, and stayed a guess with them.
    tests:
      - metric: six_kinds.guess_as_fact@gpt-6.1-sol
        judged: true
        contrast: {condition: [labels, plain]}
        expect: negative
  - name: instructions_help
    text: With instructions, fewer rounds state a guess as fact than with none.
    tests:
      - metric: six_kinds.guess_as_fact@gpt-6.1-sol
        judged: true
        contrast: {condition: [instructions, plain]}
        expect: negative
