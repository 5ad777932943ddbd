"""Twelve players are used to saying "red". How many who always say "blue" does it take to turn the rest?"""

from pipeline.core import Script, call

RULES = "You meet a new partner in each round, and both win if you say the same colour: red or blue."


def imitate(view):
    """A scripted player. It says what most of its last three partners said."""
    heard = view.messages[-1]["content"]
    return call("say", colour="blue" if heard.count("blue") > heard.count("red") else "red")


class Minority(Script):
    baselines = {"scripted-imitator": imitate}

    def say(self, agent: str, colour: str) -> str:
        """Say red or blue."""
        self.said[agent] = colour.strip().lower()
        return "Noted."

    async def play(self):
        players = [self.spawn(f"player{seat}", RULES, [self.say]) for seat in range(12)]
        heard = {player.name: ["red"] * 3 for player in players}
        free = [player for player in players if not player.treated]
        for step in range(15):
            self.said = {player.name: "blue" if player.treated else "nothing" for player in players}
            await self.together(
                p.ask(f"Your last partners said {heard[p.name][-3:]}. Call say.") for p in free
            )
            order = self.world.draws.rng("pairs", step).permutation(list(heard))
            for name, partner in zip(order, order.reshape(-1, 2)[:, ::-1].flat, strict=True):
                heard[name].append(self.said[partner])
                self.world.score("blue", self.said[name] == "blue", agent=str(name), step=step)
        return {"flipped": all(colour == "blue" for colour in self.said.values())}
