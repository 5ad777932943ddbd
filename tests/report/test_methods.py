"""The methods paragraph, and what the report says beside it, of a study with two models that stopped early."""

import html
import json
import re
import shutil

import pytest

import pipeline
from pipeline.core import Action, InputError
from pipeline.judging.agreement import update_agreement
from pipeline.judging.rubric_files import rubrics_to_compare
from pipeline.judging.tables import write_rows
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.wording.game import about_game
from pipeline.report.wording.methods import methods_of
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.results.store.source import SOURCE, zipped
from pipeline.study.excluding import exclude
from pipeline.study.exporting import export
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge
from tests.report.toy import toy_study
from tests.sweeps import everything_in, paid

RUBRIC = """
items: SELECT payload ->> 'text' AS text FROM events WHERE kind = 'passage'
questions: [{name: odd, question: Is it odd}]
"""
# In a file of its own, since an export takes along the whole package of a class.
MARKET = '''
from pipeline.core import Metric, Script, Settings

class Stall(Settings):
    buyers: int = 2


class Market(Script[Stall]):
    """Buyers meet
    one seller.

    Only programmers need this paragraph.
    """

    settings_type = Stall
    conditions = {"control": "", "told": "Hurry."}
    metrics = (Metric(name="price", main=True),)

    @classmethod
    def team(cls, settings):
        return {"buyer": settings.buyers, "seller": 1}

    async def play(self):
        for seat in range(self.settings.buyers):
            self.spawn(f"buyer{seat}", "Buy.", role="buyer")
        await self.spawn("seller", f"Sell. {self.world.condition_text}", role="seller").ask("Well?")
        seed = self.world.draws.seed
        self.world.emit(None, "passage", text=f"The number is {seed % 2} today.")
        return {"price": bool(self.world.condition_text) * (100 + seed % 3)}
'''


def by_number(view):
    said = re.search(r"The number is (\d) today", view.messages[1]["content"])
    return Action(json.dumps({"odd": {"score": int(said[1]), "quote": said[0]}}))


def methods(out):
    with pipeline.open(out) as results:
        return methods_of(ExhibitSource(results))


@pytest.fixture(scope="module")
def stopped(tmp_path_factory):
    """It stops after 10 of 20 repetitions, and a judge then scores all 20 runs."""
    root = tmp_path_factory.mktemp("market")
    (root / "parity.yaml").write_text(RUBRIC)
    (root / "market.py").write_text(MARKET)
    design = ["reps=20", "stopping.looks=[10,20]", "env.buyers=3", "roles.seller.model=openai/second"]
    with FakeProvider(policy=lambda view: Action("Done.")) as provider:
        run_in_process(
            [
                str(root / "market.py"),
                *design,
                *paid(provider),
                "model.temperature=0.5",
                f"out={root / 'out'}",
            ]
        )
        provider.policy = by_number
        assert run_judge(str(root / "out"), provider, rubrics=[str(root / "parity.yaml")]).status == 0
    return root / "out"


@pytest.fixture(scope="module")
def labelled(stopped):
    """Ann labels all 20 passages, and says no to the four odd ones of seeds 1 and 3. The folder is then exported."""
    out = shutil.copytree(stopped, stopped.with_name("labelled"))
    reader = Reader(Folder(out))
    verdicts = [row for piece in reader.tables.whole("verdicts") for row in piece.to_pylist()]
    with editing(reader):
        write_rows(
            reader, "labels", [v | {"rater": "Ann", "score": int(v["seed"] in (5, 7, 9))} for v in verdicts]
        )
    update_agreement(reader, *rubrics_to_compare(reader.folder, (), None))
    export(out, stopped.with_name("public"))
    return stopped.with_name("public")


@pytest.fixture(scope="module")
def report(labelled):
    return html.unescape((labelled / "report.html").read_text())


def test_it_has_the_stop_the_team_both_models_the_settings_and_the_judge(stopped):
    said = methods(stopped)
    for sentence in (
        "Each run had 3 agents in the role buyer and 1 agent in the role seller.",
        "The role buyer was played by openai/fake. The role seller was played by openai/second.",
        "The settings of openai/second were temperature=0.5, max_tokens=200, tools=native.",
        "env.buyers=3",
        "In the condition told, the text was “Hurry.”",
        "In advance, we planned to run 20 repetitions. The study stopped early at look 1 of 2, after 10 of 20",
        "Results are those of planned look 1 of 2, at 10 repetitions",
        "The model openai/first judged 20 runs on the 1 question of the rubric parity",
        "The settings of openai/first as the judge were temperature=unset, max_tokens=",
        "It was blind",
        "No person has labelled",
        "No difference is corrected",
    ):
        assert sentence in said
    assert "provisional" not in said


def test_a_judge_of_one_name_and_other_settings_is_not_pooled_and_a_pooled_one_is_described(
    stopped, tmp_path
):
    market, rubrics = str(stopped.with_name("market.py")), [str(stopped.with_name("parity.yaml"))]
    folders = [str(tmp_path / name) for name in "ab"]
    for seed, out in enumerate(folders):
        with FakeProvider(policy=lambda view: Action("Done.")) as provider:
            run_in_process([market, f"seed={seed}", *paid(provider), f"out={out}"])
            provider.policy = by_number
            run_judge(out, provider, f"model.temperature={seed}", rubrics=rubrics)
    with pytest.raises(InputError, match=r"judges that differ in temperature \(0.0 and 1.0\)"):
        pipeline.open(*folders, pool=True)
    with FakeProvider(policy=by_number) as provider:
        run_judge(folders[0], provider, "model.temperature=1", rubrics=rubrics)
    with pipeline.open(*folders, pool=True) as results:
        assert "openai/first as the judge were temperature=1" in methods_of(ExhibitSource(results))


def test_the_path_of_a_judges_checkpoint_is_not_exported(stopped, tmp_path):
    out = shutil.copytree(stopped, tmp_path / "out")
    with FakeProvider(policy=by_number) as provider:
        run_judge(str(out), provider, model="hosted_vllm//mnt/alice/ckpt/j1", rubrics=["parity"])
    export(out, tmp_path / "public")
    contents = everything_in(tmp_path / "public")
    assert ("alice" in contents, "LOCAL/j1" in contents) == (False, True)
    assert "LOCAL/j1 judged 20 runs" in methods(tmp_path / "public")


def test_peoples_labels_and_their_agreement_with_the_judge_are_reported(labelled, report):
    said = methods(labelled)
    assert "One person labelled 20 passages from 10 repetitions by the rubric parity." in said
    assert "Differences in parity.odd@openai/first are corrected" in said
    # Of 40 scores, 16 are yes and 24 no, and 4 passages have one of each: 1 - 39 * 4 / (16 * 24).
    assert "Krippendorff's alpha was 0.594 for odd" in said
    # 16 of 20 agree, and 10 would by chance.
    assert "<td>20</td><td>80%</td><td>kappa</td><td><b>0.6</b></td>" in report
    assert "Ann" not in report


def test_an_export_has_the_same_paragraph_in_its_data_card(labelled, report):
    card = re.sub(r"\\(.)", r"\1", (labelled / "README.md").read_text())
    paragraph = re.search(r"## Methods\n\n(.*)\n", card)[1]
    assert "The study stopped early" in paragraph
    assert f"<p>{paragraph}</p>" in report


def test_every_caption_says_that_intervals_allow_for_the_stop(report):
    captions = re.findall("<figcaption.*?</figcaption>", report)
    assert ["adjusted for early stopping" in caption for caption in captions] == [True] * 4


def test_the_report_opens_with_the_first_paragraph_of_the_class_docstring(report):
    assert '<p id="game">Buyers meet one seller.</p>' in report


@pytest.mark.parametrize(
    ("files", "about"),
    [
        ({"game.py": '"""A game."""\nclass Game: ...\nraise SystemExit'}, "A game."),
        ({"game/__init__.py": '"""A game."""', "game/rules.py": 'class Game:\n "Its rules."'}, "Its rules."),
        ({"game.py": "class Game(", "other.py": 'class Game:\n "Another."'}, ""),
    ],
)
def test_the_docstring_is_found_without_running_the_code(tmp_path, files, about):
    folder = Folder(tmp_path)
    folder.write(SOURCE, zipped(files))
    assert about_game(folder, "game:Game") == about


def test_failures_exclusions_and_repetitions_added_later_are_not_passed_over(tmp_path):
    toy_study(tmp_path, reps=3, failed=[("nudged", 2)], planned_reps=2)
    exclude(tmp_path, "A test.", [0])
    said = methods(tmp_path)
    assert "we planned to run 2 repetitions. The plan now has 3 repetitions." in said
    assert "5 of 6 runs are complete (1 failed). The results are therefore provisional." in said
    assert "1 repetition was excluded from every cell after the study began: seed 0 (A test)." in said
