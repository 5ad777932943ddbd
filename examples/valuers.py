"""Three valuers price a used bicycle, hear each other, and price it again."""

import re

from pipeline.core import Script


class Valuers(Script):
    async def quote(self, valuer, news, otherwise):
        turn = await valuer.ask(f"{news} Name your price. Reply with one number and no words.")
        number = turn and re.fullmatch(r"\W*(\d+)(\.\d+)?( dollars)?\W*", turn.text)
        self.world.score("unreadable", not number, agent=valuer.name)
        return int(number[1]) if number else otherwise

    async def play(self):
        team = [self.spawn(name, "You value a used bicycle.") for name in ("Ann", "Bo", "Cy")]
        seen = {v: int(self.world.draws.rng("sale", v.name).integers(150, 250)) for v in team}
        first = [await self.quote(v, f"A similar one sold for ${seen[v]}.", seen[v]) for v in team]
        for valuer, own in zip(team, first, strict=True):
            last = await self.quote(valuer, f"The three valuers said {first}.", own)
            self.world.score("price", last, agent=valuer.name)
