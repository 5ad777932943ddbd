defaults:
  - /env: qa
  - _self_
description: Does the way in which a question is asked change how often it is answered correctly?
# The scripted agent guesses and ignores its instructions, so its contrast in correct answers is exactly zero.
# Give model= and items= to compare the conditions on your own.
items: everyday.csv
grid:
  condition: [direct, reason]
  model: [scripted-guesser]
