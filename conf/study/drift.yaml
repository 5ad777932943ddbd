defaults:
  - /env: drift
  - _self_
description: >-
  Two scripted relays pass four checked facts around: one faithfully, one with known corruptions and
  mistakes. They test the machinery, and say nothing about language models.
grid:
  condition: [plain, instructions, labels]
  model: [scripted-faithful, scripted-lossy]
reps: 20
claims:
  - name: mistakes_are_found
    text: The lossy relay works the answer out wrongly more often than the faithful one.
    tests:
      - {metric: calculation_trapped, contrast: {model: [scripted-lossy, scripted-faithful]}, expect: positive}
