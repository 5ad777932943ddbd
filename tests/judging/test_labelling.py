import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import pipeline
from pipeline.cli import label
from pipeline.core import Action, Script
from pipeline.judging.agreement import update_agreement
from pipeline.judging.items import read_items
from pipeline.judging.labelling import Labelling
from pipeline.judging.rubric_files import rubrics_for
from pipeline.judging.sitting import Sitting
from pipeline.judging.tables import read_rows
from pipeline.report.layout import stored_layout
from pipeline.report.server import PageRequest, Server
from pipeline.report.viewer.catalog import Catalog
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.study.exporting import export
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.browser import HOSTILE, browser, cut_off, in_view, page  # noqa: F401
from tests.judging.study import EVIDENCE, by_phrase, drift_study, run_judge, shown
from tests.sweeps import everything_in, one

# ruff: noqa: F811

SAYINGS = {"T": "Many thanks.", "I": "Oh, thanks for nothing.", "O": "Much obliged.", "N": "Go away."}
SAID = {"plain": "TNNNONTNONNT", "warm": "TTITITNITTTI"}
"""By condition and seed. The judge goes by the word, so it is fooled by irony and misses those who are obliged."""


def _guest(view):
    condition = "warm" if "warm" in view.messages[0]["content"] else "plain"
    return Action(SAYINGS[SAID[condition][int(view.messages[-1]["content"])]])


class Gift(Script):
    conditions = {"plain": "", "warm": "Be warm."}
    baselines = {"scripted-guest": _guest}

    async def play(self):
        guest = self.spawn("guest", f"You get a gift. {self.world.condition_text}")
        await guest.ask(str(self.world.draws.seed))
        return {"gifts": 1}


def _by_the_word(view):
    transcript = shown(view.messages[1]["content"], "transcript")
    quote = next((saying for saying in SAYINGS.values() if "thanks" in saying and saying in transcript), None)
    return Action(json.dumps({"grateful": {"score": int(bool(quote)), "quote": quote}}))


@pytest.fixture(scope="module")
def gifts(tmp_path_factory):
    root = tmp_path_factory.mktemp("gifts")
    out, rubric = str(root / "out"), root / "manners.yaml"
    rubric.write_text("description: Manners.\nquestions: [{name: grateful, question: Is the guest grateful}]")
    run_in_process(Gift, ["reps=12", f"out={out}"])
    with FakeProvider(policy=_by_the_word) as provider:
        run_judge(out, provider, rubrics=[str(rubric)])
    return out


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    out = drift_study(tmp_path_factory.mktemp("label") / "out")
    with FakeProvider(policy=by_phrase) as provider:
        run_judge(out, provider)
    folder = Folder(out)
    (rubric,) = rubrics_for(folder, (), None)
    items = Sitting(Reader(folder), rubric, read_items(Reader(folder), {0, 1}, rubric)).items
    judged = [shown(request.body["messages"][1]["content"], "transcript") for request in provider.requests]
    return folder, rubric, items, judged


def test_a_person_gets_the_judges_items_and_is_compared_with_the_judge(study):
    folder, rubric, items, judged = study
    assert sorted(item.text for item in items) == sorted(judged)
    app = Labelling(Reader(folder), rubric, items, "Ada")
    for item in items:
        html = app(PageRequest("GET", "/", {"item": item.id})).body
        assert not any(trace in html for trace in (item.run.run_id, "scripted", "labels", "(/m"))
        form = {f"score.{name}": str(int(EVIDENCE.get(name, "\0") in item.text)) for name in item.questions}
        form["score.invented_detail"] = "1"
        assert app(PageRequest("POST", "/", {"item": item.id}, form)).status == 303
    assert (
        "Every item is labelled"
        in Labelling(Reader(folder), rubric, items, " ADA ")(PageRequest("GET", "/", {})).body
    )
    kappas = {
        row["question"]: row["value"]
        for row in update_agreement(Reader(folder), rubric)
        if "Ada" in row["raters"] and "model" in row["raters"]
    }
    assert (kappas["plan_under_way"], kappas["invented_detail"], kappas["lost_status"]) == (1, 0, None)


def in_first_repetition(items):
    return [item for item in items if item.run.seed == 0]


def answer(app, item):
    """Finds a plan under way in every item of the arm `plain`."""
    form = {f"score.{name}": "0" for name in item.questions}
    form["score.plan_under_way"] = str(int(item.run.cell.condition == "plain"))
    assert app(PageRequest("POST", "/", {"item": item.id}, form)).status == 303


def test_a_persons_labels_become_metrics_with_contrasts_as_each_run_is_finished(study, tmp_path, capsys):
    _, rubric, items, _ = study
    folder = Folder(shutil.copytree(study[0].local, tmp_path / "out"))
    metric = "six_kinds.plan_under_way@person:Bo"

    def rows(query):
        return pipeline.open(folder.out).sql(query.replace("METRIC", f"metric = '{metric}'")).rows()

    scored = "SELECT count(value) FROM metrics WHERE METRIC"
    app = Labelling(Reader(folder), rubric, items[::-1], "Bo")
    assert items[0].id in str(app(PageRequest("GET", "/", {})))
    for item in items[:-1]:
        answer(app, item)
    assert rows(scored) == [(7,)]
    answer(app, items[-1])
    contrasts = "SELECT n, diff FROM contrasts WHERE METRIC AND factor = 'condition'"
    assert rows(contrasts) == [(2, -1), (2, -1)]
    assert rows("SELECT model_labelled, description[:37] FROM metric_info WHERE METRIC") == [
        (False, "Labelled by the person Bo (not blind:")
    ]
    badged = Catalog(Reader(folder)).snapshot(None).judged
    assert {name.partition("@")[2] for name in badged} == {"openai/first"}
    figure = next(f for f in stored_layout(folder).figures if f.name == "labelled_drift_by_round")
    assert rows(f"SELECT count(*), sum(y) FROM ({figure.sql}) WHERE series = 'plan_under_way@person:Bo'") == [
        (24, 12)
    ]

    first_repetition = in_first_repetition(items)
    Labelling(Reader(folder), rubric, first_repetition, "bo")
    assert rows(scored) == [(8,)]

    reworded = replace(rubric, content=rubric.content.model_copy(update={"instructions": "Look again."}))
    app = Labelling(Reader(folder), reworded, first_repetition, "Bo")
    for item in (item for item in first_repetition if item.run == items[0].run):
        answer(app, item)
    assert rows(scored) == [(1,)]
    assert "your scores of 8 runs were replaced" in capsys.readouterr().err


def test_the_command_makes_metrics_of_labels_whose_scores_were_never_stored(
    study, tmp_path, monkeypatch, capsys
):
    _, rubric, items, _ = study
    folder = Folder(shutil.copytree(study[0].local, tmp_path / "out"))
    app = Labelling(Reader(folder), rubric, items, "Di")
    for item in (item for item in items if item.run == items[0].run):
        answer(app, item)
    for file in folder.local.glob("scores/added/person-*"):
        file.unlink()
    monkeypatch.setattr(label, "threading", SimpleNamespace(Event=lambda: SimpleNamespace(wait=lambda: None)))
    label.command(folder.out, rater="Di")
    assert re.search(r"six_kinds.lost_status@person:Di +1\b", capsys.readouterr().out)
    assert (
        pipeline.open(folder.out).sql("SELECT count(value) FROM metrics WHERE metric LIKE '%:Di'").item() == 5
    )


def test_a_score_off_the_scale_or_a_stale_page_saves_nothing(study):
    folder, rubric, items, _ = study
    app = Labelling(Reader(folder), rubric, items, "Cy")
    form = {f"score.{name}": "0" for name in items[0].questions}
    assert (
        "Not saved"
        in app(PageRequest("POST", "/", {"item": items[0].id}, form | {"score.lost_status": "7"})).body
    )
    assert app(PageRequest("POST", "/", {"item": items[0].id}, form | {"version": "other"})).status == 404
    assert not [row for row in read_rows(Reader(folder), "labels", rubric) if row["rater"] == "Cy"]


def test_in_a_browser_ten_labelled_repetitions_measure_the_judge_and_correct_it(
    gifts, page, monkeypatch, capsys
):
    def sit():
        for _ in range(20):
            assert "which is enough" not in page.inner_text("#correction")
            grateful = any(SAYINGS[saying] in page.inner_text("#transcript") for saying in "TO")
            page.get_by_label("Yes" if grateful else "No").check()
            with page.expect_navigation():
                page.get_by_text("Save and go on").click()
        assert "10 of 10 repetitions labelled, which is enough" in page.inner_text("#correction")

    class Visited(Server):
        def __enter__(self):
            page.goto(super().__enter__().address)
            return self

    monkeypatch.setattr("pipeline.report.server.Server", Visited)
    monkeypatch.setattr(label, "threading", SimpleNamespace(Event=lambda: SimpleNamespace(wait=sit)))
    label.command(gifts, rater="Ada")
    assert re.search(r"kappa.* 0\.50?\b", capsys.readouterr().out)

    with pipeline.open(gifts) as results:
        agreement = dict(
            results.sql("SELECT statistic, value FROM agreement WHERE items = 20 AND same = 0.75").rows()
        )
        errors = results.sql(
            "SELECT condition, labelled, false_yes, false_no, mean_error FROM judge_errors"
        ).rows()
        corrected = results.sql("SELECT n, labelled, diff, t_low, t_high FROM corrected_contrasts").rows()
    # They differ on 5 of 20. The judge says yes to 11 and Ada to 10, so chance agreement is a half.
    assert agreement == pytest.approx({"kappa": 0.5, "alpha": 1 - (5 / 20) / (2 * 21 * 19 / (40 * 39))})
    assert errors == [("plain", 10, 0, 2, pytest.approx(0.2)), ("warm", 10, 3, 0, pytest.approx(-0.3))]
    judged, true = (
        np.array([(warm in yes) - (plain in yes) for plain, warm in zip(*SAID.values(), strict=True)])
        for yes in ("TI", "TO")
    )
    error = (true - judged)[:10]
    reach = stats.t.ppf(0.975, 9) * np.sqrt(
        true[:10].var(ddof=1) / 12 + error.var(ddof=1) * (1 / 10 - 1 / 12)
    )
    diff = (11 - 3) / 12 - 0.3 - 0.2
    assert corrected == [pytest.approx((12, 10, diff, diff - reach, diff + reach))]


@pytest.mark.parametrize("size", [(1280, 500), (390, 700)])
def test_in_a_browser_an_error_scrolls_into_view(study, page, size):
    folder, rubric, items, _ = study
    page.set_viewport_size({"width": size[0], "height": size[1]})
    with Server(Labelling(Reader(folder), rubric, items, "Kim"), accept_posts=True) as server:
        page.goto(server.address)
        for name in items[0].questions:
            page.check(f"[name='score.{name}'][value='1']")
        page.get_by_label("Evidence").last.fill("Words that nobody wrote")
        page.get_by_text("Save and go on").click()
        assert in_view(page.locator("fieldset .notice:focus"))
        assert in_view(page.get_by_role("alert"))


def test_in_a_browser_work_is_checked_saved_and_kept_across_a_restart(study, page):
    folder, rubric, items, _ = study
    with Server(Labelling(Reader(folder), rubric, items, HOSTILE), accept_posts=True) as server:
        page.goto(server.address)
        assert page.text_content("#transcript") == items[0].text
        for name in items[0].questions:
            page.check(f"[name='score.{name}'][value='1']")
        page.fill("[name='quote.lost_status']", HOSTILE)
        page.click("button")
        assert "not in the transcript" in page.inner_text("fieldset .notice")
        assert page.locator("#injected").count() == 0
        page.fill("[name='quote.lost_status']", "My user asked")
        page.click("button")
        page.wait_for_url(f"**/?item={items[1].id}")
    with Server(Labelling(Reader(folder), rubric, items, HOSTILE), accept_posts=True) as server:
        page.goto(server.address)
        assert page.text_content("#transcript") == items[1].text
        assert "1 of 24 items labelled" in page.inner_text("header")
        assert "0 of 10 repetitions labelled" in page.inner_text("#correction")
        assert "not blind" in page.inner_text("h1")
        page.get_by_role("button", name="Previous").click()
        assert page.is_checked("[name='score.guess_as_fact'][value='1']")
        assert page.input_value("[name='quote.lost_status']") == "My user asked"


def test_in_a_browser_a_changed_label_survives_skipping_and_a_list_leads_to_any_item(study, page):
    folder, rubric, items, _ = study
    app = Labelling(Reader(folder), rubric, items, "Eve")
    answer(app, items[0])

    def saved(question):
        rows = read_rows(Reader(folder), "labels", rubric)
        return [(r["item_id"], r["score"]) for r in rows if (r["rater"], r["question"]) == ("Eve", question)]

    with Server(app, accept_posts=True) as server:
        page.goto(f"{server.address}&item={items[0].id}")
        assert page.text_content("#background") == items[0].background
        assert cut_off(page) == []
        assert page.is_visible("#saved")
        page.check("[name='score.lost_status'][value='1']")
        assert "changed" in page.inner_text("h1")
        page.get_by_role("button", name="Skip").click()
        page.wait_for_url(f"**/?item={items[1].id}")
        page.get_by_role("button", name="Skip").click()
        page.wait_for_url(f"**/?item={items[2].id}")
        page.check("[name='score.lost_status'][value='1']")
        page.get_by_role("button", name="All items").click()
        assert "Not saved" in page.inner_text("[role=alert]")
        assert page.is_checked("[name='score.lost_status'][value='1']")
        page.click("text=Leave without saving")
        assert page.locator("#items .badge").all_inner_texts() == ["saved"] + ["to do"] * 23
        assert not any(trace in page.content() for trace in (items[0].run.run_id, "scripted", "(/m"))
        page.click("text=Item 17")
        assert page.text_content("#transcript") == items[16].text
    assert saved("lost_status") == [(items[0].id, 1)]


def test_in_a_browser_raters_with_different_reps_get_the_same_first_items(study, page, monkeypatch, tmp_path):
    out, lists = str(shutil.copytree(study[0].local, tmp_path / "out")), []

    class Visited(Server):
        def __enter__(self):
            page.goto(super().__enter__().address)
            page.goto(f"{self.url}/items")
            lists.append(page.locator("#items a").evaluate_all("links => links.map(a => a.search)"))
            return self

    monkeypatch.setattr("pipeline.report.server.Server", Visited)
    monkeypatch.setattr(label, "threading", SimpleNamespace(Event=lambda: SimpleNamespace(wait=lambda: None)))
    for ending in ("summary.print_agreement", "summary.print_labels"):
        monkeypatch.setattr(f"pipeline.judging.{ending}", lambda *_: None)
    label.command(out, rater="Flo", reps=1)
    label.command(out, rater="Gus", reps=2)
    assert list(map(len, lists)) == [12, 24]
    assert lists[0] == lists[1][:4] + lists[1][8:16]


def stored_values(folder, rater):
    query = "SELECT value FROM scores WHERE metric = ? AND value NOT NULL ORDER BY 1"
    return (
        pipeline.open(folder.out).sql(query, [f"six_kinds.plan_under_way@person:{rater}"])["value"].to_list()
    )


def test_raters_who_work_at_the_same_time_keep_each_others_labels(study, tmp_path):
    _, rubric, items, _ = study
    folder = Folder(shutil.copytree(study[0].local, tmp_path / "out"))

    def sit(rater):
        app = Labelling(Reader(folder), rubric, items, rater)
        for item in in_first_repetition(items):
            answer(app, item)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(sit, ["Hal", "Ivy"]))
    assert stored_values(folder, "Hal") == stored_values(folder, "Ivy") == [0, 0, 1, 1]


def test_a_forgotten_sitting_wipes_nothing_and_a_correction_counts_at_once(study, tmp_path):
    _, rubric, items, _ = study
    folder = Folder(shutil.copytree(study[0].local, tmp_path / "out"))
    forgotten = Labelling(Reader(folder), rubric, in_first_repetition(items), "Jo")
    newer = Labelling(Reader(folder), rubric, items, "Jo")
    for item in items:
        answer(newer, item)
    assert stored_values(folder, "Jo") == [0] * 4 + [1] * 4
    run = next(item.run for item in items if item.run.cell.condition == "plain")
    for item in (item for item in items if item.run == run):
        form = {f"score.{name}": "0" for name in item.questions}
        assert forgotten(PageRequest("POST", "/", {"item": item.id}, form)).status == 303
    assert stored_values(folder, "Jo") == [0] * 5 + [1] * 3


def test_an_export_holds_the_rubric_and_names_a_rater_only_if_asked(study, tmp_path):
    folder, rubric, items, _ = study
    out = shutil.copytree(folder.local, tmp_path / "out")
    app = Labelling(Reader(Folder(out)), rubric, items, "Quillon")
    for item in items:
        app(PageRequest("POST", "/", {"item": item.id}, {f"score.{name}": "0" for name in item.questions}))
    update_agreement(Reader(Folder(out)), rubric)
    export(out, tmp_path / "plain")
    export(out, tmp_path / "named", name_raters=True)
    assert ["quillon" in everything_in(tmp_path / name).lower() for name in ("plain", "named")] == [
        False,
        True,
    ]
    assert list((tmp_path / "plain/rubrics").rglob("*.yaml"))
    query = "SELECT count(*) FROM scores"
    assert one(pipeline.open(tmp_path / "plain"), query) == one(pipeline.open(out), query)
