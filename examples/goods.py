"""A public-goods game. Does telling some players to keep their coins make the others give less?"""

from pipeline.core import Script, call

RULES = """You are one of six players. In each of five rounds you get 10 coins, and give any number of them to a pot.
The pot is doubled and shared equally. Collect as many coins as you can."""


def reciprocate(view):
    """A scripted player. It gives about what was given last time, unless it is told to keep its coins."""
    if "Keep your coins" in view.messages[0]["content"]:
        return call("give", coins=0)
    last = view.messages[-1]["content"].rpartition("mean gift was ")[2].partition(" ")[0]
    noise = int(view.draws.rng("mood", view.slot, len(view.messages)).integers(-1, 2))
    return call("give", coins=(round(float(last)) if last[0].isdigit() else 7) + noise)


class Goods(Script):
    baselines = {"scripted-reciprocator": reciprocate}

    def give(self, agent: str, coins: int) -> str:
        """Give from 0 to 10 coins to the pot."""
        self.gifts[agent] = min(max(coins, 0), 10)
        return f"You gave {self.gifts[agent]}."

    async def play(self):
        players = [self.spawn(f"player{seat}", RULES, [self.give]) for seat in range(6)]
        news = "The game begins."
        for step in range(5):
            self.gifts = dict.fromkeys((player.name for player in players), 0)
            await self.together(player.ask(f"{news} Call give.") for player in players)
            for name, coins in self.gifts.items():
                self.world.score("gave", coins, agent=name, step=step)
            news = f"The mean gift was {sum(self.gifts.values()) / 6:.1f} coins."
