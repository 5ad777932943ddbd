"""Three valuers price a used bicycle, hear each other, and price it again."""

import re

from pipeline.core import Script

RULES = "You value used bicycles. Reply with one price in dollars, and nothing else."


async def price(valuer, news, otherwise):
    turn = await valuer.ask(f"{news} What is this one worth?")
    found = turn and re.search(r"\d+", turn.text.replace(",", ""))
    return int(found[0]) if found else otherwise


class Valuers(Script):
    async def play(self):
        team = [self.spawn(name, RULES) for name in ("Ann", "Bo", "Cy")]
        seen = {v: int(self.world.draws.rng("sale", v.name).integers(150, 250)) for v in team}
        first = await self.together(price(v, f"A similar one sold for ${seen[v]}.", seen[v]) for v in team)
        for v, own in zip(team, first, strict=True):
            last = await price(v, f"The three valuers said {first}.", own)
            self.world.score("price", last, agent=v.name)
