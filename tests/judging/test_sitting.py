import shutil
from collections import Counter
from pathlib import Path

import pytest

from pipeline.core import Action, Script
from pipeline.judging.items import read_items
from pipeline.judging.rubric import Rubric, RubricFile
from pipeline.judging.sitting import Sitting
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.study.excluding import exclude
from pipeline.testing import run_in_process

REPS, CELLS, PASSAGES = 12, 2, 3


class Chat(Script):
    conditions = {"plain": "", "told": "Be kind."}
    baselines = {"scripted-x": lambda view: Action("Hello.")}

    async def play(self):
        await self.spawn("ann", f"Talk. {self.world.condition_text}").ask("Well?")
        return {"done": True}


def rubric(*per_run):
    query = f"SELECT range AS item, 'Passage ' || range AS text FROM range({PASSAGES})"
    questions = [{"name": how, "question": "Well?", "per_run": how} for how in per_run]
    return Rubric("test", Path("test.yaml"), RubricFile(items=query, questions=questions))


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = tmp_path_factory.mktemp("chat") / "out"
    run_in_process(Chat, [f"reps={REPS}", f"out={out}"])
    reader = Reader(Folder(out))
    return reader, read_items(reader, set(range(REPS)), rubric("mean", "max"))


def after(sitting, labelled):
    return " ".join(sitting.towards_correction({item.id for item in sitting.items[:labelled]}))


def test_each_run_has_one_random_passage_served_before_any_has_two(study):
    reader, items = study
    served = Sitting(reader, rubric("mean"), items).items
    first, rest = served[: REPS * CELLS], served[REPS * CELLS :]
    assert len({item.run.run_id for item in first}) == REPS * CELLS
    assert [item.run.seed for item in first] == sorted([*range(REPS)] * CELLS)
    assert [item.run.seed for item in rest] == sorted([*range(REPS)] * CELLS * (PASSAGES - 1))
    assert len(Counter(item.name for item in first)) == PASSAGES
    assert {item.run.cell.condition for item in first[::CELLS]} == {"plain", "told"}
    assert Sitting(reader, rubric("mean"), items[::-1]).items == served


def test_the_sitting_counts_down_to_ten_repetitions(study):
    sitting = Sitting(study[0], rubric("mean"), study[1])
    assert [after(sitting, labelled).removeprefix("Correcting a judge: ") for labelled in (0, 3, 19, 20)] == [
        "0 of 10 repetitions labelled, 20 more passages to go.",
        "1 of 10 repetitions labelled, 17 more passages to go.",
        "9 of 10 repetitions labelled, 1 more passage to go.",
        "10 of 10 repetitions labelled, which is enough for a first correction.",
    ]


def test_a_maximum_needs_every_passage_of_the_first_ten_repetitions(study):
    sitting = Sitting(study[0], rubric("mean", "max"), study[1])
    assert "on max: 0 of 10 repetitions labelled, 44 more passages to go." in after(sitting, 20)
    assert "on max: 9 of 10" in after(sitting, 63)
    assert after(sitting, 64).startswith("Correcting a judge: 10 of 10")
    all_but_one = {item.id for item in sitting.items[1:]}
    assert (
        "on max: 0 of 10 repetitions labelled, 1 more passage" in sitting.towards_correction(all_but_one)[1]
    )


def test_a_sitting_with_too_few_repetitions_says_so(study):
    sitting = Sitting(study[0], rubric("mean"), [item for item in study[1] if item.run.seed < 4])
    assert (
        after(sitting, 8) == "Correcting a judge: 4 of 10 repetitions labelled, and this sitting has only 4."
    )


def test_an_excluded_repetition_does_not_count(study, tmp_path):
    out = str(shutil.copytree(study[0].folder.out, tmp_path / "out"))
    exclude(out, "It went wrong.", seeds=[0])
    sitting = Sitting(Reader(Folder(out)), rubric("mean"), study[1])
    assert "9 of 10 repetitions labelled, 2 more passages to go" in after(sitting, 20)
