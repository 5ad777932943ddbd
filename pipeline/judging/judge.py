"""The judge as an environment, so that it shares the engine, the journal and the budget with runs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from pipeline.core import Script, Settings
from pipeline.core.encoding import digest
from pipeline.core.loading import folder_of, load_prompts
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.judging.items import RubricItem
from pipeline.judging.rubric import RubricQuestion
from pipeline.judging.verdicts import Unusable, Verdict, read_verdict

ATTEMPTS = 3
JUDGE = "judge"
MAX_CHARACTERS = 400_000
"""Of a transcript in one request, however long the model's context is."""
MIN_HALVED = 1000
"""If so few characters don't fit, the background or the questions are too long, and halving won't help."""
OVERFLOW = "context_overflow"
IN_PARTS = "Read in parts."
"""Opens the reason of such a verdict."""


class JudgeSettings(Settings):
    turn_limit: int = ATTEMPTS
    item: str
    judge: str
    instructions: str
    background: str
    transcript: str
    questions: tuple[RubricQuestion, ...]
    needs_quote: bool


Answers = dict[str, Verdict | str]
"""By question, the verdict or else the problem."""


class Judge(Script[JudgeSettings]):
    """Scores one item. Emits a `verdict` for each question: with a score, or with a problem.

    A text that the model cannot take is halved, again if need be. The model then gives one verdict from its notes
    on the two halves. The highest of their scores would grow with the length, and their mean would shrink with it.
    """

    settings_type = JudgeSettings

    @classmethod
    def team(cls, settings: JudgeSettings) -> Mapping[str, int]:
        return {JUDGE: 1}

    async def play(self) -> None:
        self._too_long, self._in_parts = MAX_CHARACTERS + 1, False
        answers = await self._read(0, len(self.settings.transcript), self.settings.questions)
        for name, answer in answers.items():
            if isinstance(answer, str):
                self.world.emit(JUDGE, "verdict", question=name, problem=answer)
            else:
                reason = f"{IN_PARTS} {answer.reason}" if self._in_parts else answer.reason
                self.world.emit(JUDGE, "verdict", question=name, **vars(replace(answer, reason=reason)))

    async def _read(self, start: int, end: int, questions: Sequence[RubricQuestion]) -> Answers:
        whole = self.settings.transcript
        text, reader, remark = whole[start:end], JUDGE, ""
        if len(text) < len(whole):
            reader = f"part {start}-{end}"
            remark = _part_prompt("part").format(start=100 * start // len(whole), end=100 * end // len(whole))
        answers: Answers = {question.name: OVERFLOW for question in questions}
        if len(text) < self._too_long:
            answers = await self._ask(reader, text, remark, questions)
        unread = [question for question in questions if answers[question.name] == OVERFLOW]
        if not unread or len(text) < MIN_HALVED:
            return answers
        self._too_long, self._in_parts = min(self._too_long, len(text)), True
        middle, halves = start + _middle(text), []
        for half in ((start, middle), (middle, end)):
            halves.append(await self._read(*half, unread))
            answers |= halves[-1]
            # A question that has no verdict on one half has none on the whole.
            if not (unread := [one for one in unread if isinstance(answers[one.name], Verdict)]):
                return answers
        remark = f"{remark}\n\n{_part_prompt('whole')}"
        return answers | await self._ask(f"notes {start}-{end}", _notes(halves, unread), remark, unread)

    async def _ask(self, reader: str, text: str, remark: str, questions: Sequence[RubricQuestion]) -> Answers:
        given, prompt = self.settings, self.world.prompt
        system = prompt("system", instructions=f"{given.instructions}\n\n{remark.strip()}".strip()).strip()
        message = prompt(
            "item",
            # A transcript cannot hold its own hash, so it cannot pretend to have ended.
            tag=digest(text, given.background)[:8],
            background=given.background or "(none)",
            transcript=text,
            questions="\n\n".join(map(_worded, questions)),
            form=prompt("form_quoted" if given.needs_quote else "form", name=questions[0].name),
        )
        answers: Answers = {}
        name, history = reader, list[tuple[str, str]]()
        for _ in range(ATTEMPTS):
            agent = self.spawn(name, system, role=JUDGE, history=history)
            if (turn := await agent.ask(message)) is None:
                return answers | {question.name: str(agent.ending) for question in questions}
            agent.retire()
            for question in questions:
                try:
                    answers[question.name] = read_verdict(
                        turn.text, question, given.transcript, given.needs_quote
                    )
                except Unusable as problem:
                    answers[question.name] = str(problem)
            if not (questions := [one for one in questions if isinstance(answers[one.name], str)]):
                break
            history += [("user", message), ("assistant", turn.text.strip() or "(no answer)")]
            listed = "\n".join(f"- {question.name}: {answers[question.name]}." for question in questions)
            message = prompt("retry", problems=listed)
            # The journal keeps replies by agent. Under a name of its own, a retry never meets the reply to
            # another one, which a release that read the first answer differently may have left there.
            name = f"{reader}, retry {digest(history, message)[:8]}"
        return answers


def judge_id(model: ModelSpec) -> str:
    """Tells two judges of one name apart. It covers the endpoint, so a rehearsal is another judge."""
    return digest(model.identity() | {"api_base": model.api_base}, Judge.version, _prompts())[:12]


def job_for(
    item: RubricItem,
    model: ModelSpec,
    instructions: str,
    questions: Sequence[RubricQuestion],
    needs_quote: bool = True,
) -> RunSpec:
    """The job's seed is its run's, so that the budget admits one repetition's items together."""
    assignment = JudgeSettings(
        item=item.id,
        judge=judge_id(model),
        instructions=instructions,
        background=item.background,
        transcript=item.text,
        questions=tuple(questions),
        needs_quote=needs_quote,
    )
    cell = Cell(
        env=JUDGE,
        target=f"{__name__}:Judge",
        version=Judge.version,
        settings=assignment.model_dump(mode="json", exclude={"questions": {"__all__": {"per_run"}}}),
        prompts=_prompts(),
        condition=JUDGE,
        condition_text="",
        model=model.name,
        models={JUDGE: model},
    )
    return RunSpec(cell, item.run.seed)


@cache
def _prompts() -> dict[str, str]:
    return load_prompts(Judge)


def _worded(question: RubricQuestion) -> str:
    scale = "".join(f"\n  {score} = {meaning}" for score, meaning in sorted(question.scale.items()))
    return f"{question.name}: {question.question}{scale}"


@cache
def _part_prompt(name: str) -> str:
    """These are no part of a judge's identity, since they change no verdict on a text that is read whole."""
    return (folder_of(Judge) / "part_prompts" / f"{name}.txt").read_text(encoding="utf-8").strip()


def _middle(text: str) -> int:
    """Between paragraphs if it can be, or else between lines, sentences or words."""
    for gap in ("\n\n", "\n", ". ", "。", " "):
        if (place := text.rfind(gap, len(text) // 3, len(text) // 2 + len(text) // 20)) > 0:
            return place + len(gap)
    return len(text) // 2


def _notes(halves: Sequence[Answers], questions: Sequence[RubricQuestion]) -> str:
    lines = []
    for heading, answers in zip(("First half", "Second half"), halves, strict=True):
        lines.append(heading)
        for question in questions:
            if isinstance(verdict := answers[question.name], Verdict):
                quote = f"\n  Quote: {verdict.quote}" if verdict.quote else ""
                lines.append(f"- {question.name}, score {verdict.score}. {verdict.reason}{quote}")
    return "\n".join(lines)
