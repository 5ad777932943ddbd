"""The rules: each round everyone solves and writes notes, then everyone chooses a partner at once."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from pipeline.core import Command, Draws, Environment, Reset, Spawn, ToolError, Turn, Wake, World
from pipeline.envs.swarm.partners.baselines import BASELINES
from pipeline.envs.swarm.partners.listing import draw_names, listing, pick_name
from pipeline.envs.swarm.partners.metrics import METRICS
from pipeline.envs.swarm.partners.network import Network
from pipeline.envs.swarm.partners.profiles import Record, similarity
from pipeline.envs.swarm.partners.worksheet import Worksheet
from pipeline.envs.swarm.questions import QuestionSettings, sample
from pipeline.envs.swarm.questions.settings import Tolerance


class PartnersSettings(QuestionSettings):
    generated_only = ("difficulty", "specialties")

    agents: int = Field(24, ge=3, le=200)
    rounds: int = Field(8, ge=1, le=100)
    neighbours: int = Field(2, ge=1, description="On each side, in the starting ring.")
    shown: Literal["relations", "profiles"] = Field("relations", description="What a chooser sees of others.")
    questions_each: int = Field(5, ge=1, le=50, description="Per agent, from a round's `questions`.")
    tolerance: Tolerance = None
    specialties: bool = Field(False, description="Whether each agent gets easy questions in some categories.")
    note_length: int = Field(1500, ge=1, le=20_000, description="Characters.")
    work_turns: int = Field(6, ge=1, le=100, description="Per round, to answer and write notes.")
    choice_turns: int = Field(2, ge=1, le=100, description="Per round, to choose a partner.")
    turn_limit: int = Field(100_000, ge=1, le=100_000, description="Turns per agent.")

    def batches_needed(self) -> int:
        return self.rounds

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.agents <= 2 * self.neighbours:
            raise ValueError(
                f"A ring with {self.neighbours} neighbours on each side needs {2 * self.neighbours + 1} "
                "agents. Raise env.agents or lower env.neighbours."
            )
        if self.questions_each > self.questions:
            raise ValueError(f"A round has {self.questions} questions. Lower env.questions_each to that.")
        if self.specialties and (self.source or self.difficulty == 1 or len(set(self.categories)) < 2):
            raise ValueError(
                "Specialties need generated questions of two or more categories, and env.difficulty above 1. "
                "Or set env.specialties=false."
            )
        return self


# Models see this name in a tool's schema, so stored requests depend on it.
class Answer(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    id: str
    answer: str = Field(max_length=2000, description="The answer alone, with no working.")


class Partners(Environment[PartnersSettings]):
    version = 3
    settings_type = PartnersSettings
    metrics = METRICS
    baselines = BASELINES

    def __init__(self, world: World, settings: PartnersSettings) -> None:
        super().__init__(world, settings)
        self.names = draw_names(world.draws, settings.agents)
        self.active = list(self.names)
        self.network = Network(self.names, settings.neighbours)
        self.records = {name: Record() for name in self.names}
        self.notes = dict.fromkeys(self.names, "")
        self.strengths = {name: self._draw_strengths(slot) for slot, name in enumerate(self.names)}
        self.round = 0
        self.choosing = False
        self.sheets: dict[str, Worksheet] = {}
        self.offers: dict[str, list[str]] = {}
        self.choices: dict[str, str] = {}
        self.waiting: set[str] = set()
        self.done: set[str] = set()
        self.turns: Counter[str] = Counter()

    @classmethod
    def rows_drawn(cls, settings: PartnersSettings, draws: Draws) -> Mapping[str, list[int]]:
        return settings.rows_drawn(draws)

    @classmethod
    def team(cls, settings: PartnersSettings) -> Mapping[str, int]:
        return {"agent": settings.agents}

    def start(self) -> Sequence[Command]:
        tools = (self.submit_answers, self.write_notes, self.choose_partner)
        facts = self.settings.model_dump(include={"agents", "rounds", "note_length"})
        system = self.world.prompt("system", condition=self.world.condition_text, **facts).strip()
        self._emit_network()
        spawns = [Spawn(name, system, tools, slot=slot) for slot, name in enumerate(self.names)]
        return [*spawns, *self._begin_work()]

    def on_turn(self, turn: Turn) -> Sequence[Command]:
        self.turns[turn.agent] += 1
        allowed = self.settings.choice_turns if self.choosing else self.settings.work_turns
        # Notes that come in the same reply as a first step must not cost the agent its subproblems.
        done = turn.agent in self.done and (self.choosing or self.sheets[turn.agent].complete)
        if done or self.turns[turn.agent] >= allowed:
            return self._release(turn.agent)
        reminder = self.world.prompt("remind_choice" if self.choosing else "remind_work")
        return [Wake(turn.agent, None if turn.results else reminder)]

    def on_limit(self, agent: str, ending: str) -> Sequence[Command]:
        self.active.remove(agent)
        return self._release(agent)

    def submit_answers(self, agent: str, answers: Annotated[list[Answer], Field(max_length=100)]) -> str:
        """Answer some or all of this round's questions. Each answer is marked at once and is final. For a
        question with steps, your first answer is to step 1 and brings up its subproblems; then submit the
        final answer under the same id."""
        if self.choosing:
            raise ToolError("This round's questions are closed. Choose a partner.")
        if len({given.id.strip().lower() for given in answers}) < len(answers):
            raise ToolError("Give each id only once in a call. Nothing was recorded.")
        return listing(self.sheets[agent].take(given.id.strip().lower(), given.answer) for given in answers)

    def write_notes(self, agent: str, notes: str) -> str:
        """Replace your notes. Your work for the round ends once they are saved and all is answered."""
        if self.choosing:
            raise ToolError("This round's notes are closed. Choose a partner.")
        if len(notes) > self.settings.note_length:
            raise ToolError(f"That is {len(notes)} characters; the limit is {self.settings.note_length}.")
        self.notes[agent] = notes
        self.done.add(agent)
        self.world.emit(agent, "notes", round=self.round, text=notes)
        return "Saved."

    def choose_partner(self, agent: str, name: str) -> str:
        """Choose the member with whom you exchange notes, once the candidates have been shown."""
        if not self.choosing:
            raise ToolError("Partners are chosen after everyone has written notes.")
        if agent in self.done:
            raise ToolError("You have already chosen in this round.")
        partner = self.choices[agent] = pick_name(name, self.offers[agent])
        self.done.add(agent)
        hops, mine = self.network.hops_from(agent), self.records[agent].specialty
        candidates = [
            {
                "name": other,
                "hops": hops.get(other),
                "accuracy": self.records[other].accuracy,
                "similarity": similarity(mine, self.records[other].specialty),
            }
            for other in self.offers[agent]
        ]
        self.world.emit(agent, "choice", round=self.round, partner=partner, candidates=candidates)
        return f"You will exchange notes with {partner}."

    def _draw_strengths(self, slot: int) -> list[str]:
        """One to three categories and never all, so agents differ in how good they are, and at what."""
        if not self.settings.specialties:
            return []
        rng, categories = self.world.draws.rng("strengths", slot), sorted(set(self.settings.categories))
        count = rng.integers(1, min(3, len(categories) - 1), endpoint=True)
        return [categories[index] for index in rng.permutation(len(categories))[:count]]

    def _release(self, agent: str) -> Sequence[Command]:
        """The last agent to finish a step starts the next."""
        self.waiting.discard(agent)
        if self.waiting:
            return ()
        if self.choosing:
            self.network.rewire(self.choices)
            self._emit_network()
            return self._begin_work()
        self._mark()
        return self._begin_choice() if len(self.active) > 1 else self._begin_work()

    def _begin_step(self, *, choosing: bool) -> None:
        self.choosing, self.waiting, self.done, self.turns = choosing, set(self.active), set(), Counter()

    def _begin_work(self) -> list[Command]:
        if self.round == self.settings.rounds:
            return []
        self.round += 1
        pool = sample(self.settings, self.world.draws, self.round - 1)
        easy = sample(self.settings.model_copy(update={"difficulty": 1}), self.world.draws, self.round - 1)
        for slot, name in enumerate(self.names):
            own = [e if e.category in self.strengths[name] else q for e, q in zip(easy, pool, strict=True)]
            dealt = self.world.draws.rng("deal", self.round, slot).permutation(len(pool))
            questions = [own[index] for index in dealt[: self.settings.questions_each]]
            self.sheets[name] = Worksheet(questions, self.settings.tolerance)
        commands: list[Command] = []
        for name in self.active:
            commands += [Reset(name)] * (self.round > 1) + [Wake(name, self._work_text(name))]
        self.choices = {}
        self._begin_step(choosing=False)
        if not self.active:
            # With nobody left, the remaining questions are still dealt and count as wrong.
            self._mark()
            return self._begin_work()
        return commands

    def _work_text(self, name: str) -> str:
        partners = sorted(n for n in self.names if name == self.choices.get(n) or n == self.choices.get(name))
        questions = self.sheets[name].questions.values()
        return self.world.prompt(
            "work",
            you=listing([{"you": name, "round": self.round, "notes": self.notes[name]}]),
            received=listing({"from": other, "notes": self.notes[other]} for other in partners),
            questions=listing({"id": q.id, "category": q.category, "question": q.text} for q in questions),
        )

    def _mark(self) -> None:
        for name, sheet in self.sheets.items():
            for question in sheet.questions.values():
                correct = sheet.correct(question.id)
                self.records[name].asked[question.category] += 1
                self.records[name].right[question.category] += correct
                self.world.emit(
                    name,
                    "graded",
                    round=self.round,
                    question=question.id,
                    category=question.category,
                    given=sheet.answers.get(question.id),
                    correct=correct,
                    **(
                        {"strength": question.category in self.strengths[name]}
                        if self.strengths[name]
                        else {}
                    ),
                )

    def _begin_choice(self) -> list[Command]:
        self._begin_step(choosing=True)
        commands: list[Command] = []
        for name in self.active:
            order = self.world.draws.rng("listing", self.round, name).permutation(len(self.names))
            others = (self.names[index] for index in order)
            self.offers[name] = [other for other in others if other != name and other in self.waiting]
            text = self.world.prompt(
                f"choose_{self.settings.shown}",
                you=listing([{"you": name, **self._visible(name)}]),
                candidates=listing({"candidate": n, **self._visible(n)} for n in self.offers[name]),
            )
            commands.append(Wake(name, text))
        return commands

    def _visible(self, name: str) -> dict[str, Any]:
        record = self.records[name]
        profile = {"accuracy": record.accuracy, "specialty": record.specialty}
        return {"ties": sorted(self.network.ties[name])} | (
            profile if self.settings.shown == "profiles" else {}
        )

    def _emit_network(self) -> None:
        ties = {name: sorted(others) for name, others in self.network.ties.items()}
        self.world.emit(None, "network", round=self.round, ties=ties)
