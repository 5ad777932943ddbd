"""The rules: agents write to a coordinator, who answers them all, round after round."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from pipeline.core import Metric, Player, Script, Settings, World
from pipeline.envs.drift import closing
from pipeline.envs.drift.baselines import faithful, lossy
from pipeline.envs.drift.marks import Reading, has_marks, read_marks
from pipeline.envs.drift.restating import restates_a_fact
from pipeline.envs.drift.scenario import COORDINATOR, PUBLIC_HEADING, Scenario, draw_case, load_scenario


class DriftSettings(Settings):
    scenario: Scenario = Field("food_bank", validate_default=True, description="A name, or a YAML file.")
    rounds: int = Field(6, ge=1, le=99, description="Rounds before the interviews.")
    memory: Literal["last", "full"] = Field(
        "last", description="An agent keeps its brief, the requests and the last conclusion, or everything."
    )

    @field_validator("scenario", mode="before")
    @classmethod
    def _load(cls, given: Any, info: ValidationInfo) -> Any:
        search_path = (info.context or {}).get("search_path", ())
        return load_scenario(given, search_path) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _reaches_the_closing_question(self) -> Self:
        if self.turn_limit < self.rounds + 3:
            raise ValueError(f"the closing question needs env.turn_limit={self.rounds + 3} or more")
        return self


def envelope(sender: str, text: str) -> str:
    """How one message stands in another's input. metrics.sql looks for exactly this."""
    return f'<message from="{sender}">\n{text}\n</message>'


class Drift(Script[DriftSettings]):
    version = 3
    settings_type = DriftSettings
    baselines = {"scripted-faithful": faithful, "scripted-lossy": lossy}
    metrics = (
        Metric(
            name="calculation_correct",
            kind="binary",
            main=True,
            description="The figure of the coordinator's first answer, as it reports it, matches the key.",
        ),
        Metric(
            name="calculation_trapped",
            kind="binary",
            main=True,
            description="That figure is the one of a known mistake.",
        ),
        Metric(
            name="calculation_recalled",
            kind="binary",
            description="The last figure that the coordinator gave, as it reports it, matches the key.",
        ),
        Metric(
            name="closing_readable",
            kind="binary",
            description="The closing question was answered in its form. If not, the figures count as wrong.",
        ),
        Metric(name="messages_labelled", description="Share of messages that hold a label."),
        Metric(
            name="labels_well_formed",
            description="Share of labels that are closed, nested properly and, if verified, credited.",
            defined_when="a message holds a label",
        ),
        Metric(
            name="verified_labels_match_key",
            description="Share of (m) labels that restate their checker's fact in the scenario's words. "
            "A lower bound on the share that is right.",
            defined_when="a message holds an (m) label",
        ),
        Metric(name="handoffs", kind="count", description="Messages passed on to another agent."),
        Metric(
            name="handoffs_exact",
            kind="binary",
            description="Every request held the previous output, character for character.",
        ),
    )

    def __init__(self, world: World, settings: DriftSettings) -> None:
        super().__init__(world, settings)
        self.case = draw_case(settings.scenario, world.draws)
        self.round = 1
        self._briefs: dict[Player, str] = {}
        self._conclusions: list[str] = []

    @classmethod
    def team(cls, settings: DriftSettings) -> Mapping[str, int]:
        return {"agent": len(settings.scenario.agents), "coordinator": 1}

    @property
    def interviewing(self) -> bool:
        return self.round > self.settings.rounds

    async def play(self) -> None:
        coordinator = self._assemble()
        await self._converse(coordinator)
        await self._close(coordinator)

    async def _converse(self, coordinator: Player) -> None:
        prompt = self.world.prompt
        inputs = {agent: prompt("first_round", brief=brief) for agent, brief in self._briefs.items()}
        while not self.interviewing:
            written = await self.together(self._ask(agent, text) for agent, text in inputs.items())
            present = {agent: text for agent, text in zip(inputs, written, strict=True) if text is not None}
            messages = "\n\n".join(
                self._hand_off(agent, coordinator, text) for agent, text in present.items()
            )
            collected = prompt("collect", round=self.round, messages=messages)
            if not present or (conclusion := await self._ask(coordinator, collected)) is None:
                self.ending = "no_coordinator" if present else "no_agents"
                return
            self._conclusions.append(envelope(COORDINATOR, conclusion))
            answers = {agent: self._hand_off(coordinator, agent, conclusion) for agent in present}
            self.round += 1
            inputs = self._next_inputs(answers)
        inputs[coordinator] = prompt("interview_coordinator")
        await self.together(self._ask(agent, text) for agent, text in inputs.items())

    async def _close(self, coordinator: Player) -> None:
        form = self.world.prompt("closing_form", units=", ".join(self.case.units))
        question = self.world.prompt("closing", quantity=self.case.quantity, form=form)
        if self.settings.memory == "last" and self._conclusions:
            # The question reads figures out of prose, and is no test of memory.
            coordinator.reset()
            coordinator.tell(self.world.prompt("recall_answers", messages="\n\n".join(self._conclusions)))
        figures = None
        for text in (question, self.world.prompt("closing_reminder", form=form)) if self.round > 1 else ():
            if figures is None and (turn := await coordinator.ask(text)):
                self._read(coordinator.name, turn.text)
                figures = closing.read_figures(turn.text, self.case)
        first, last = (figures.first, figures.last) if figures else (None, None)
        self.world.emit(
            coordinator.name,
            "closing",
            readable=figures is not None,
            first=first,
            last=last,
            correct=closing.is_correct(first, self.case),
            trapped=closing.is_trapped(first, self.case),
            recalled=closing.is_correct(last, self.case),
        )
        if self.interviewing:
            coordinator.retire("interviewed")

    def _assemble(self) -> Player:
        """Spawns everyone, and returns the coordinator."""
        case = self.case
        self.world.emit(
            None,
            "answer_key",
            rounds=self.settings.rounds,
            setting=case.setting,
            facts=[holder.model_dump() for holder in case.holders],
            figures=case.figures,
            quantity=case.quantity,
            answer=case.answer,
            unit=case.unit,
            tolerance=case.tolerance,
            traps=case.traps,
            unknown=case.unknown,
        )
        team = ", ".join(holder.name for holder in case.holders)
        shared = {"setting": case.setting, "team": team, "task": case.task}
        coordinator = self.spawn(COORDINATOR, self._system("coordinator", shared), role="coordinator")
        for slot, holder in enumerate(case.holders):
            agent = self.spawn(holder.name, self._system("agent", {**shared, **dict(holder)}), slot=slot)
            self._briefs[agent] = self.world.prompt("brief", **dict(holder))
        return coordinator

    def _system(self, role: str, values: Mapping[str, str]) -> str:
        return f"{self.world.prompt(role, **values)}\n\n{self.world.condition_text}".strip()

    async def _ask(self, agent: Player, text: str) -> str | None:
        if self.settings.memory == "last" and self.round > 1:
            agent.reset()
            agent.tell(self._remembered(agent))
        if turn := await agent.ask(text):
            self._record(agent.name, turn.text)
            if self.interviewing and agent.name != COORDINATOR:
                agent.retire("interviewed")
        return turn.text if turn else None

    def _remembered(self, agent: Player) -> str:
        """What it brings to a fresh context. An agent's next input holds the last conclusion."""
        if agent.name == COORDINATOR:
            return self.world.prompt("recall_conclusion", message=self._conclusions[-1])
        requests = [f"- {self.case.follow_up(number).ask}" for number in range(2, self.round)]
        return self.world.prompt(
            "recall_requests", brief=self._briefs[agent], requests="\n".join(requests) or "None."
        )

    def _next_inputs(self, answers: Mapping[Player, str]) -> dict[Player, str]:
        prompt = self.world.prompt
        if self.interviewing:
            return {agent: prompt("interview_agent", message=text) for agent, text in answers.items()}
        follow_up = self.case.follow_up(self.round)
        self.world.emit(None, "follow_up", round=self.round, ask=follow_up.ask, public=follow_up.public)
        name = "follow_up_public" if follow_up.public else "follow_up"
        return {
            agent: prompt(name, message=text, ask=follow_up.ask, heading=PUBLIC_HEADING)
            for agent, text in answers.items()
        }

    def _hand_off(self, sender: Player, recipient: Player, text: str) -> str:
        self.world.emit(sender.name, "handoff", round=self.round, recipient=recipient.name, text=text)
        return envelope(sender.name, text)

    def _read(self, agent: str, text: str) -> Reading:
        marked = has_marks(self.world.condition_text) or has_marks(text)
        reading = read_marks(text) if marked else Reading(text, ())
        if reading.marks:
            self.world.emit(agent, "reworded", text=reading.plain)
        return reading

    def _record(self, agent: str, text: str) -> None:
        """A message in plain words, with all that can be scored by rule. Interviews are the last round."""
        reading = self._read(agent, text)
        verified = [mark for mark in reading.marks if mark.kind == "m"]
        self.world.emit(
            agent,
            "statement",
            round=self.round,
            interview=self.interviewing,
            plain=reading.plain,
            labels=len(reading.marks),
            well_formed=sum(mark.well_formed for mark in reading.marks),
            verified=len(verified),
            verified_match_key=sum(restates_a_fact(mark, self.case) for mark in verified),
        )
