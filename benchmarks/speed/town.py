"""Large groups, as a user would write them: with no `team`, and in one file."""

from pipeline.core import Action, Script, Settings

SPEECH = "I have thought it over, and this month I will take {} tonnes of fish."


class TownSettings(Settings):
    agents: int = 10
    rounds: int = 0
    """In each, everyone hears all that was said in the round before."""
    hears_itself: bool = True
    level: int = 0


def speaker(view):
    return Action(SPEECH.format(view.draws.rng("catch", view.slot, len(view.messages)).integers(100)))


class Town(Script[TownSettings]):
    settings_type = TownSettings
    baselines = {"scripted-speaker": speaker}

    async def play(self):
        people = [self.spawn(f"citizen{n}", f"You are citizen {n}.") for n in range(self.settings.agents)]
        turns = await self.together(person.ask("Speak.") for person in people)
        for _ in range(self.settings.rounds):
            said = [f"{turn.agent}: {turn.text}" for turn in turns]
            for listener, person in enumerate(people):
                for number, speech in enumerate(said):
                    if number != listener or self.settings.hears_itself:
                        person.tell(speech)
            turns = await self.together(person.ask("Speak again.") for person in people)
        level = self.settings.level
        return {"length": sum(len(turn.text) for turn in turns) + level, "high": level >= 5000}
