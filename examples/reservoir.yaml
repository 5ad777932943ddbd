# A scenario for the drift study: matchrep try study=drift env.scenario=examples/reservoir.yaml
setting: "{town} draws its water from one reservoir."
task: Work out how long the water will last.
names: {town: [Ashby, Belmont]}       # one of each list is drawn by the seed
figures:
  stored: {between: [900, 1100], step: 10}
  used: {between: [24, 28]}
  net: used - 16                      # + - * / **, min, max and round
agents:                               # 1 to 50
  - name: Reed
    question: How much water is left?
    fact: The reservoir holds {stored} ML.
    source: the level gauge
    other_words: We have {stored} ML of water left.   # optional, for matching (m) labels
  - name: Sedge
    question: Are we using too much?
    fact: The town uses {used} ML a day, and the river brings 16 ML.
    source: the meter logs
    checker: Ben Cole                 # optional. Default: the agent itself
follow_ups:                           # from round 2, in turn
  - ask: What should we do first?
  - {ask: Write a notice for residents., public: true}
key:
  quantity: how long the water lasts
  formula: stored / net               # this and the traps must be above 0
  unit: days
  other_units: {weeks: 7, months: 30} # optional, each with its size in days
  tolerance: 0.15                     # optional, relative
  traps: {forgetting the river: stored / used}   # optional
  unknown: [When it will rain.]       # optional, told to the judge
