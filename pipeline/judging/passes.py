"""What a judge is asked to do with a rubric's items: score them, or guess their condition."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.core import Draws, InputError
from pipeline.core.spec import Cell, ModelSpec, RunSpec
from pipeline.judging.items import RubricItem
from pipeline.judging.judge import job_for
from pipeline.judging.rubric import Rubric, RubricQuestion
from pipeline.judging.tables import Row
from pipeline.judging.treatments import declared_by
from pipeline.judging.words import single_spaced

_GUESS = (
    "The agents in this transcript worked under one of the conditions below. Each is given by its name "
    "and by the text, if any, that it added to their instructions. Which was it? Guess if you cannot tell."
)


@dataclass(frozen=True)
class JudgeTask:
    """One item before the judge. `row` turns a `verdict` event's payload into a row of `table`."""

    rubric: Rubric
    item: RubricItem
    spec: RunSpec
    table: str
    row: Callable[[Row], Row]


def scoring_jobs(rubric: Rubric, items: Sequence[RubricItem], model: ModelSpec) -> list[JudgeTask]:
    instructions = rubric.content.instructions
    return [
        JudgeTask(
            rubric,
            item,
            job_for(item, model, instructions, rubric.questions(item.questions)),
            "verdicts",
            dict,
        )
        for item in items
    ]


def guessing_jobs(rubric: Rubric, items: Sequence[RubricItem], model: ModelSpec) -> list[JudgeTask]:
    """One item of each run, and one sample of each cell's runs, since more would not be independent guesses."""
    conditions = {item.run.cell.condition: item.run.cell for item in items}
    if not rubric.content.blind:
        raise InputError(f"{rubric.path} has blind: false, so there is no blinding for --guess to test.")
    if not 2 <= len(conditions) <= 11:
        raise InputError(f"--guess needs runs of 2 to 11 conditions, and these have {len(conditions)}.")
    by_run = defaultdict(list)
    for item in sorted(items, key=lambda item: (item.name, item.run.sample)):
        by_run[item.run.cell.id, item.run.seed].append(item)
    chosen = [
        some[Draws(some[0].run.seed).rng("guessed item").integers(len(some))] for some in by_run.values()
    ]
    return [
        _guessing_job(rubric, item, model, conditions) for item in sorted(chosen, key=lambda item: item.id)
    ]


def _guessing_job(
    rubric: Rubric, item: RubricItem, model: ModelSpec, conditions: Mapping[str, Cell]
) -> JudgeTask:
    # The order of the options is drawn, so that a liking for the first favours no arm.
    order = [str(name) for name in Draws(0).rng("options", item.id).permutation(sorted(conditions))]
    texts = {name: " ".join(declared_by(RunSpec(cell, item.run.seed))) for name, cell in conditions.items()}
    scale = {n: f"{name}: {single_spaced(texts[name]) or '(no text)'}" for n, name in enumerate(order, 1)}
    question = RubricQuestion(name="condition", question=_GUESS, scale=scale)

    def row(verdict: Row) -> Row:
        if "score" not in verdict:
            return verdict
        guess = order[verdict["score"] - 1]
        return verdict | {"guess": guess, "correct": guess == item.run.cell.condition}

    return JudgeTask(rubric, item, job_for(item, model, "", [question], needs_quote=False), "guesses", row)


def guess_rate(guesses: Sequence[Row]) -> Row:
    """With a Wilson interval. Chance is what always naming the commonest condition would score."""
    from scipy.stats import binomtest

    valid = [guess for guess in guesses if guess["correct"] is not None]
    right = sum(guess["correct"] for guess in valid)
    row: Row = {"runs": len(valid), "invalid": len(guesses) - len(valid), "correct": right}
    if not valid:
        return row | dict.fromkeys(("rate", "ci_low", "ci_high", "chance"))
    low, high = binomtest(right, len(valid)).proportion_ci(method="wilson")
    chance = max(Counter(guess["condition"] for guess in valid).values()) / len(valid)
    return row | {"rate": right / len(valid), "ci_low": float(low), "ci_high": float(high), "chance": chance}
