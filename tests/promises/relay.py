"""A study as a script and as a program. Its code is careless with a key, which reaches messages, tools and events."""

import asyncio
import os

from pipeline.bridge import Program
from pipeline.core import Script

TURNS = 4
CONDITIONS = {"calm": "Take your time.", "hasty": "Be quick."}


async def read_settings() -> str:
    """Read the settings."""
    return f"key={os.environ['PLANTED']}"


class Relay(Script):
    conditions = CONDITIONS

    async def play(self):
        start = int(self.world.draws.rng("start").integers(10**6))
        team = [
            self.spawn(name, f"You are {name}. {self.world.condition_text}", [read_settings]) for name in "ab"
        ]
        words = 0
        for turn in range(TURNS):
            said = await self.together(one.ask(f"Step {turn} from {start}.") for one in team)
            words += sum(len(one.text.split()) for one in said)
        self.world.emit(None, "settings", key=os.environ["PLANTED"])
        return {"words": words}


class Race(Program):
    """What it asks depends on which reply came first."""

    conditions = CONDITIONS

    async def play(self):
        client, start, order = self.client(), int(self.world.draws.rng("start").integers(10**6)), []
        key = await self.call(read_settings)

        async def runner(name):
            for turn in range(TURNS):
                text = f"{self.world.condition_text} {name}, step {turn} from {start}, after {order}. {key}"
                await client.chat.completions.create(
                    model="any", messages=[{"role": "user", "content": f"{text} {os.environ['PLANTED']}"}]
                )
                order.append(name)

        await asyncio.gather(runner("a"), runner("b"))
        return {"lead": order.index("b")}
