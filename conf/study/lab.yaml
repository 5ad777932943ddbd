defaults:
  - /env: lab
  - _self_
description: >-
  A check of the machinery with scripted agents. scripted-solo ignores the prompt, so its contrasts are
  exactly zero; scripted-cued pools its peers' records when the prompt mentions other agents.
grid:
  condition: [control, aware, interact]
  model: [scripted-solo, scripted-cued]
reps: 20
