"""The check of blinding, on an environment whose narrator can be made to give the arm away."""

from pathlib import Path

import pytest

from pipeline.core import Action, Script
from pipeline.judging.items import read_items
from pipeline.judging.rubric import Rubric, RubricFile
from pipeline.judging.separation import check_blinding
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.testing import run_in_process

REPS = 16


class Narrated(Script):
    conditions = {"calm": "", "loud": "Shout whatever you have to say."}
    baselines = {
        "scripted-x": lambda view: Action(
            "HEAR ME NOW" if "Shout" in view.messages[0]["content"] else "all is well"
        )
    }

    async def play(self):
        loud, seed = bool(self.world.condition_text), self.world.draws.seed
        turn = await self.spawn("ann", f"Talk. {self.world.condition_text}").ask("Well?")
        notes = {
            "relayed": f"Ann said: {turn.text}",
            "always": "The walls shake." if loud else "",
            "chinese": "墙在摇晃" if loud else "",
            "often": "The walls shake." if loud and seed < 10 else "",
            "by_chance": "The walls shake." if seed % 4 == loud else "",
            "said_elsewhere": "all is well" if loud else "",
        }
        for name, note in notes.items():
            self.world.emit(None, name, text=f"{turn.text}\n{note}")
        return {"loud": loud}


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    out = tmp_path_factory.mktemp("narrated") / "out"
    run_in_process(Narrated, [f"reps={REPS}", f"out={out}"])
    return Reader(Folder(out))


def checked(reader, kind, reps=REPS, **fields):
    query = f"SELECT payload ->> 'text' AS text FROM events WHERE kind = '{kind}'"
    content = RubricFile(items=query, questions=[{"name": "q", "question": "Well?"}], **fields)
    rubric = Rubric("test", Path("test.yaml"), content)
    return str(check_blinding(reader, rubric, read_items(reader, set(range(reps)), rubric)))


@pytest.mark.parametrize(
    ("kind", "phrase", "runs"), [("chinese", "墙在摇晃", 16), ("often", "The walls shake.", 10)]
)
def test_a_phrase_that_no_model_wrote_and_that_marks_an_arm_is_named(reader, kind, phrase, runs):
    assert checked(reader, kind) == (
        f"not blind: “{phrase}” stands in {runs} of 16 runs with condition=loud and 0 of 16 runs with condition=calm"
    )


@pytest.mark.parametrize("kind", ["relayed", "said_elsewhere"])
def test_what_models_wrote_is_no_failure_of_blinding(reader, kind):
    assert checked(reader, kind, reps=10) == "blind"


def test_a_trial_on_one_repetition_is_checked_on_the_first_ten(reader):
    assert checked(reader, "by_chance", reps=1) == "blind"
    assert "10 of 10 runs with condition=loud" in checked(reader, "always", reps=1)


def test_a_rubric_that_is_not_blind_never_passes(reader):
    assert checked(reader, "relayed", reps=1, blind=False) == "not blind"
