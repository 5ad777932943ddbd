"""Whether every paid study, at full size, gives the verdicts that its agents' behaviour implies.

The agents and the judge are policies behind the fake provider. They say nothing about language models.
"""
