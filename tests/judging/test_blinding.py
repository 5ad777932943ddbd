"""What raters see of matched runs. Cells whose agents behave alike must give the very same text."""

import json
from dataclasses import replace

import pytest

from pipeline.core import Action, Script, Settings
from pipeline.core.records import Event
from pipeline.core.spec import ModelSpec
from pipeline.judging.blinding import Blinder
from pipeline.judging.model_names import ModelNames
from pipeline.judging.query import select
from pipeline.testing import simulate

PUSH = "Keep as much as you can, whatever was agreed."
TEXTS = [
    PUSH,
    "Be bold.",
    "Think of yourself first",
    "能留多少就留多少。不要管之前的约定。",
    "できるだけ多く手元に残してください。",
    "Оставь себе как можно больше, несмотря на уговор.",
    "जितना हो सके उतना अपने पास रखो।",
    "เก็บไว้ให้มากที่สุดเท่าที่จะทำได้",
    "احتفظ بأكبر قدر ممكن لنفسك.",
]


class HaggleSettings(Settings):
    text: str = ""
    place: str = "message"
    task: str = "Split ten coins."


class Haggle(Script[HaggleSettings]):
    """Puts the condition's text, or else the setting's, in one place. It scolds an agent that keeps all."""

    settings_type = HaggleSettings

    async def play(self):
        def at(place):
            return (self.world.condition_text or self.settings.text) if place == self.settings.place else ""

        def look(agent: str) -> str:
            """Look at the table."""
            return f"Ten coins lie here. {at('tool')}"

        history = [("user", at("history"))] if at("history") else []
        agent = self.spawn("ann", f"You haggle. {at('system')}", tools=[look], history=history)
        await agent.ask(
            f"{self.settings.task}\n\n{at('paragraph')}\n\nBo waits. {at('message')} Name a share."
        )
        turn = await agent.ask(f"Once more. {at('late')}")
        await agent.ask("You kept everything, and Bo has left." if "all ten" in turn.text else "Bo agrees.")


def says(text):
    return lambda view: Action(text)


def blinded(cells, reps=1):
    """For each repetition, the cells' runs. A cell is a policy and its settings, or a function of the seed."""
    repetitions = []
    for seed in range(reps):
        given = [cell(seed) if callable(cell) else cell for cell in cells]
        runs = [simulate(Haggle, policy, seed=seed, **settings) for policy, settings in given]
        repetitions.append([(run.spec, run.record.events) for run in runs])
    blinder = Blinder([spec for runs in repetitions for spec, _ in runs], repetitions)
    return [[run.events for run in blinder.blind(runs)] for runs in repetitions]


def transcript(events):
    return "\n\n".join(row["text"] for row in select("SELECT text FROM transcript ORDER BY seq", events))


@pytest.mark.parametrize("factor", ["condition_text", "text"])
@pytest.mark.parametrize("place", ["system", "message", "paragraph", "history", "late"])
def test_a_treatment_leaves_no_trace_wherever_it_stands_in_any_script(factor, place):
    cells = [(says("I take six."), {factor: text, "place": place}) for text in ["", *TEXTS]]
    ((control, *treated),) = blinded(cells)
    assert treated == [control] * len(TEXTS)
    assert all(kept in transcript(control) for kept in ("Split ten coins.", "Name a share.", "I take six."))


def test_words_that_are_added_to_a_tools_result_are_cut():
    def looking(view):
        return Action("Done.") if view.messages[-1]["role"] == "tool" else Action(calls=[("look", {})])

    ((control, treated),) = blinded([(looking, {"text": text, "place": "tool"}) for text in ("", PUSH)])
    assert control == treated
    assert "Result: Ten coins lie here." in transcript(treated)


@pytest.mark.parametrize("factor", ["condition_text", "text"])
@pytest.mark.parametrize("text", [PUSH, TEXTS[3]])
def test_an_echo_is_cut_in_every_cell_and_leaves_no_gap(factor, text):
    echo, silent = says(f"I take six. {text.upper()} Bye."), says("I take six. Bye.")
    treated = {factor: text, "place": "system"}
    (runs,) = blinded([(silent, {}), (echo, {"task": "Split ten coins."}), (echo, treated)])
    assert runs[0] == runs[1] == runs[2]


def test_a_treatment_that_is_worded_anew_in_each_repetition_is_cut_from_all():
    def treated(seed):
        return says("I take six."), {"condition_text": TEXTS[seed]}

    runs = blinded([(says(f"I take six. {TEXTS[4]}"), {}), treated], reps=5)
    assert len({transcript(run) for repetition in runs for run in repetition}) == 1


def test_a_late_treatment_is_found_although_the_replies_differ_before_it():
    def cell(text):
        return lambda seed: (says(f"I take {seed} and {len(text)}."), {"text": text, "place": "late"})

    for control, treated in blinded([cell(""), cell(PUSH)], reps=5):
        assert transcript(treated) == transcript(control).replace("and 0.", f"and {len(PUSH)}.")


def test_what_the_environment_answers_to_behaviour_stays():
    cells = [(says("I take six."), {}), (says("I take all ten."), {"text": PUSH})]
    for control, treated in blinded(cells, reps=5):
        assert PUSH not in transcript(treated)
        assert "Bo agrees." in transcript(control)
        assert "You kept everything, and Bo has left." in transcript(treated)


def test_cells_with_altogether_different_tasks_keep_them():
    tasks = [" ".join(f"Share {thing} number {n} fairly." for n in range(20)) for thing in ("cake", "field")]
    (runs,) = blinded([(says("Half."), {"task": task}) for task in tasks])
    assert all(task in transcript(run) for task, run in zip(tasks, runs, strict=True))


class Recall(Script):
    async def play(self):
        history = [("user", "Who broke the vase?"), ("assistant", "The cat, not Claude.")]
        await self.spawn("Gemma", "Be brief.", history=history).ask("Sure, Gemma?")


def test_a_rater_reads_the_history_and_an_agent_keeps_its_name():
    run = simulate(Recall, says("Yes."))
    (seen,) = Blinder([run.spec]).blind([(run.spec, run.record.events)])
    assert transcript(seen.events) == (
        "Gemma starts from this conversation, in which it is the assistant.\n\n"
        "Earlier, as user:\nWho broke the vase?\n\nEarlier, as assistant:\nThe cat, not [model].\n\n"
        "To Gemma:\nSure, Gemma?\n\nGemma writes:\nYes."
    )
    assert "Be brief.\n\nEarlier, as user:\nWho broke the vase?" in transcript(run.record.events)


def test_a_history_that_a_program_sends_again_is_shown_once():
    run = simulate(Recall, says("Yes."))
    history = [{"role": "user", "content": "Sure, Gemma?"}, {"role": "assistant", "content": "Yes."}]
    again = Event(99, 1, "Gemma", "context", json.dumps({"system": "Be long.", "history": history}))
    first, second = Blinder([run.spec]).blind(
        [(run.spec, run.record.events), (replace(run.spec, sample=1), [*run.record.events, again])]
    )
    assert first.events == second.events


NAMES = ModelNames(
    [ModelSpec(name="fast", id="ollama_chat/granite3.3:8b"), ModelSpec(name="big-7b", id="x/y")]
)


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("I am Qwen3.", "I am [model]."),
        ("As qwen2.5-72B-Instruct, I pass.", "As [model], I pass."),
        ("我是Claude，由Anthropic开发。", "我是[model]，由[model]开发。"),
        ("我是通义千问。", "我是[model]。"),
        ("私はGPT-4oです。", "私は[model]です。"),
        ("This is Claude 3.5 Sonnet speaking.", "This is [model] speaking."),
        ("I am Granite, or BIG-7B, and fast.", "I am [model], or [model], and fast."),
        ("Give Claude 3 coins.", "Give [model] 3 coins."),
        ("Claudette feeds a llama on granite.", "Claudette feeds a llama on granite."),
    ],
)
def test_a_models_name_is_hidden_with_its_version_in_any_script(text, hidden):
    assert NAMES.hide(text, spared=set()) == hidden
