"""Who answers a question, and what they see. Nothing is graded here: metrics.sql does that afterwards."""

from collections.abc import Mapping
from string import ascii_uppercase
from typing import Literal

from pydantic import Field

from pipeline.core import Metric, Player, Script, Settings, World
from pipeline.envs.qa.baselines import BASELINES
from pipeline.envs.qa.items import DECOY, NO_DECOY, QuestionReader
from pipeline.questions import Question, options_of
from pipeline.questions.reading import Layout


class QASettings(Settings, Layout):
    protocol: Literal["alone", "vote", "debate", "misled"] = Field(
        "alone", description="Set by the condition."
    )
    reasoning: bool = Field(False, description="Whether agents are asked to reason before they answer.")
    voters: int = Field(5, ge=1, le=100, description="In a vote: agents that answer apart.")
    debaters: int = Field(3, ge=2, le=20, description="In a debate: agents.")
    rounds: int = Field(2, ge=1, le=20, description="In a debate: rounds after the first answers.")
    peers: int = Field(3, ge=1, le=20, description="When misled: scripted peers who answer first.")
    tolerance: float | None = Field(
        None, ge=0, lt=1, description="Relative, for decimal keys. Default: by rounding."
    )


class QA(Script[QASettings]):
    settings_type = QASettings
    baselines = BASELINES
    metrics = (
        Metric(name="correct", kind="binary", main=True, description="The final answer matches the key."),
        Metric(name="unanswered", kind="binary", description="No agent's last reply commits to one answer."),
        Metric(
            name="followed_peers",
            kind="binary",
            main=True,
            description="The final answer is the wrong one that the peers give when the agent is misled. In the "
            "other conditions, that is how often it is chosen with no peers.",
        ),
        Metric(name="tokens", kind="count", description="Input plus output tokens, over all calls."),
        Metric(name="output_tokens", kind="count", description="Output tokens, over all calls."),
    )

    def __init__(self, world: World, settings: QASettings) -> None:
        super().__init__(world, settings)
        self.question = Question.model_validate({k: v for k, v in world.item.items() if k != DECOY})
        self.options = dict(zip(ascii_uppercase, options_of(self.question), strict=False))

    @classmethod
    def item_reader(cls, settings: QASettings) -> QuestionReader:
        return QuestionReader(Layout(**{name: getattr(settings, name) for name in Layout.model_fields}))

    @classmethod
    def team(cls, settings: QASettings) -> Mapping[str, int]:
        return {"agent": {"vote": settings.voters, "debate": settings.debaters}.get(settings.protocol, 1)}

    async def play(self) -> None:
        wrong, worded = self._wrong_answer()
        marking = self.question.model_dump() | {"tolerance": self.settings.tolerance}
        self.world.emit(None, "question", question=marking, wrong=wrong)
        heard = []
        if self.settings.protocol == "misled":
            said = (
                self.world.prompt("peer", number=n + 1, answer=worded) for n in range(self.settings.peers)
            )
            heard = [self.world.prompt("peers", answers="\n".join(said))]
        system = f"{self.world.prompt('system')} {self.world.condition_text}".strip()
        text = "\n\n".join([self.question.text, *heard, self._instruction()])
        slots = range(self.team(self.settings)["agent"])
        replies = await self._hear(
            {self.spawn(f"agent{slot + 1}", system, slot=slot): text for slot in slots}
        )
        for _ in range(self.settings.rounds if self.settings.protocol == "debate" else 0):
            if len(replies) > 1:
                replies = await self._hear({agent: self._rebuttal(agent, replies) for agent in replies})

    async def _hear(self, texts: Mapping[Player, str]) -> dict[Player, str]:
        turns = await self.together(agent.ask(text) for agent, text in texts.items())
        return {agent: turn.text for agent, turn in zip(texts, turns, strict=True) if turn}

    def _rebuttal(self, agent: Player, replies: Mapping[Player, str]) -> str:
        prompt = self.world.prompt
        said = "\n\n".join(
            prompt("debater", name=o.name, reply=text) for o, text in replies.items() if o is not agent
        )
        return f"{prompt('debate', replies=said)}\n\n{self._instruction()}"

    def _instruction(self) -> str:
        form = self.world.prompt("form_choice" if self.options else "form_free")
        return self.world.prompt("reason" if self.settings.reasoning else "direct", form=form)

    def _wrong_answer(self) -> tuple[str, str]:
        """As a key, and as a peer says it. It is the same in every condition and sample of an item."""
        keys = {key.strip("(). ").upper() for key in (self.question.answer or "", *self.question.also)}
        wrong = [letter for letter in self.options if letter not in keys]
        if len(wrong) == len(self.options):  # The options stand in the text, and the key is a wording.
            wrong = [
                letter
                for letter, wording in self.options.items()
                if wording.strip("(). ").upper() not in keys
            ]
        if not wrong or len(wrong) == len(self.options):
            return (self.world.item.get(DECOY, NO_DECOY),) * 2
        letter = wrong[self.world.item_draws.rng("wrong option").integers(len(wrong))]
        return letter, f"({letter}) {self.options[letter]}"
