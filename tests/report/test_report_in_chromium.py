"""The report as a reader meets it. Needs Chromium, and skips without it."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest

import pipeline
from pipeline.core import call
from pipeline.report.page import html, metric_figures
from pipeline.report.page.html import write_report
from pipeline.report.server import Server
from pipeline.report.viewer.app import Viewer
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.study.status import describe_folder
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.browser import at, browser, page  # noqa: F401
from tests.report.toy import toy_study
from tests.sweeps import paid, tally

# ruff: noqa: F811

ONE_AT_A_TIME = ("env.agents=1", "cluster.max_runs=1", "allow_warnings=true")


@pytest.fixture(scope="module", autouse=True)
def made(tmp_path_factory):
    """Every folder, with its report. Sweeps cannot run once Chromium has started."""
    root = tmp_path_factory.mktemp("reports")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(metric_figures, "MAX_METRICS", 1)
        scaling = ["study=swarm_scaling", "model=scripted-solver", "reps=1", "env.questions=2"]
        write_report(run_in_process([*scaling, f"out={root / 'scaling'}"]))
        _with_awkward_tables(root / "awkward")
        patch.setattr(html, "env_figures", lambda *_: ([], []))
        patch.setattr(metric_figures, "MAX_METRICS", 2)
        write_report(run_in_process(["study=bomb", f"out={root / 'bomb'}"]))
        patch.setattr(metric_figures, "MAX_METRICS", 0)
        billed = _caught_midway(root)
        with FakeProvider() as provider:
            write_report(tally(root / "budget", *paid(provider, 0.004), *ONE_AT_A_TIME, "reps=20"))
        with FakeProvider(api_key="sk-right") as provider:
            write_report(tally(root / "key", *paid(provider), *ONE_AT_A_TIME))
    return root, billed


def _with_awkward_tables(out: Path) -> None:
    """One has 60 rows and 20 columns of numbers, and one a word that is wider than a sheet. Names are long too."""
    claim = {
        "name": "c",
        "tests": [{"metric": "score", "contrast": {"condition": ["nudged", "plain"]}, "expect": "positive"}],
    }
    folder = toy_study(
        out, reps=3, models=["vendor/a", f"vendor/{'long_' * 20}"], analysis={"claims": [claim]}
    )
    columns = ", ".join(f"-0.0641 AS a_long_heading_{place}" for place in range(20))
    figures = [
        {"name": "wide", "title": "Wide", "kind": "table", "sql": f"SELECT range, {columns} FROM range(60)"},
        {
            "name": "word",
            "title": "Word",
            "kind": "table",
            "sql": "SELECT repeat('word', 400) AS said, 0.0123 AS p",
        },
        {"name": "long", "title": "Long", "kind": "table", "sql": "FROM range(201)"},
    ]
    folder.write("env/report.yaml", json.dumps({"figures": figures}))
    write_report(pipeline.open(out))


def _caught_midway(root: Path) -> float:
    """During the fourth run's second call, reports on the sweep and copies its folder as a kill would leave it."""
    out, billed = root / "running", []

    def policy(view):
        if len(provider.requests) == 11:
            give_up = time.monotonic() + 120
            while len(Reader(Folder(out)).runs()) < 3 and time.monotonic() < give_up:
                time.sleep(0.05)
            write_report(pipeline.open(out))
            shutil.copy(out / "report.html", root / "running.html")
            shutil.copytree(
                out, root / "killed", ignore=shutil.ignore_patterns(".partial-*", "_live", "*.spare")
            )
            billed.append(provider.bill)
        return call("add", amount=1)

    with FakeProvider(policy=policy) as provider:
        tally(out, *paid(provider), *ONE_AT_A_TIME)
    write_report(pipeline.open(root / "killed"))
    return billed[0]


def visit(page, made, name):
    page.goto((made[0] / name).as_uri())
    return page.inner_text("#state")


def test_after_a_kill_the_report_shows_the_money_that_status_gives(page, made):
    root, billed = made
    state = visit(page, made, "killed/report.html")
    money = list(describe_folder(str(root / "killed")))[1].split(" | ")[-1]
    spent, unconfirmed = re.fullmatch(r"\$(\S+) spent \+ \$(\S+) unconfirmed of \$10.00", money).groups()
    assert float(spent) == pytest.approx(billed, rel=0.005)
    assert float(unconfirmed) > 0
    assert money in state
    assert "killed or crashed" in state
    assert state.endswith(f"To continue: matchrep resume {root / 'killed'}")


def test_a_running_sweep_says_so_and_its_pairs_in_flight_are_not_lost(page, made):
    state = visit(page, made, "running.html")
    assert "still running" in state
    assert "3 of 6 runs are complete (3 still to come)" in state
    assert "of $10.00" in state
    assert "To continue" not in state
    assert "No comparison lost a pair." in page.inner_text("#lost")
    assert "still wait for a run" in page.inner_text("#lost")
    assert "(1 pair)" in page.inner_text("#findings")
    assert "provisional" in page.inner_text("#findings")


def test_a_sweep_stopped_by_its_budget_shows_the_cap_and_a_higher_one_to_go_on_with(page, made):
    state = visit(page, made, "budget/report.html")
    assert "stopped by its budget" in state
    assert "spent of $0.00400" in state
    assert float(re.search(r"To continue: matchrep resume \S+/budget budget.usd=(\S+)$", state)[1]) > 0.004


def test_a_sweep_stopped_by_a_bad_key_gives_the_providers_reason(page, made):
    state = visit(page, made, "key/report.html")
    assert "openai/fake cannot be used. The provider says:" in state
    assert "$0.00 spent of $10.00" in state
    assert state.endswith(f"To continue: matchrep resume {made[0] / 'key'}")


def test_the_first_screen_names_the_single_model_the_conditions_and_the_finding(page, made):
    visit(page, made, "budget/report.html")
    assert "Agents were played by openai/fake." in page.inner_text("#compared")
    assert page.locator("#conditions blockquote").all_inner_texts() == [
        "Take your time.",
        "Be quick about it.",
    ]
    for name in ("budget", "bomb", "scaling"):
        visit(page, made, f"{name}/report.html")
        for card in (page.locator("#findings").bounding_box(), page.locator("#conditions").bounding_box()):
            assert card["y"] + card["height"] <= 900


def test_the_forest_plot_of_a_metric_that_some_runs_lack_says_how_many_pairs_count(page, made):
    visit(page, made, "bomb/report.html")
    with pipeline.open(made[0] / "bomb") as results:
        both = results.sql(
            "SELECT seed FROM metrics WHERE metric = 'defused' GROUP BY seed HAVING min(value) = 1"
        )
    assert len(both) == 20
    assert "(20 of 30 pairs)" in page.locator("#contrasts-rounds_to_defuse svg").text_content()
    assert "only when the bomb was defused" in page.inner_text("#contrasts-rounds_to_defuse figcaption")
    # Every game of one arm is won, so matching saves exactly nothing.
    assert page.locator("td.saved").first.text_content() == "0"


_LOST_ON_PAPER = """main => {
    const lost = [], texts = document.createTreeWalker(main, NodeFilter.SHOW_TEXT), range = new Range();
    while (texts.nextNode()) {
        const text = texts.currentNode, element = text.parentElement;
        if (!text.data.trim() || element.closest('.sql, .screen, .narrow, summary, style')) continue;
        range.selectNode(text);
        const beyond = range.getBoundingClientRect().right > innerWidth + 1;
        const broken = /^[−+$]?[\\d.,]+$/.test(text.data) && range.getClientRects().length > 1;
        if (!element.checkVisibility() || beyond || broken) lost.push(text.data.slice(0, 80));
    }
    return lost;
}"""


@pytest.mark.parametrize("name", ["awkward", "scaling", "bomb"])
def test_on_a4_no_text_is_folded_away_cut_off_or_beyond_the_margin(page, made, name):
    page.emulate_media(media="print")
    page.set_viewport_size({"width": round((210 - 2 * 14) / 25.4 * 96), "height": 1000})
    visit(page, made, f"{name}/report.html")
    assert page.locator("main").evaluate(_LOST_ON_PAPER) == []
    assert page.locator(".scroll").evaluate_all(
        "all => all.every(e => getComputedStyle(e).overflow == 'visible')"
    )


def test_a_table_has_all_its_numbers_or_says_that_it_is_cut(page, made):
    visit(page, made, "awkward/report.html")
    assert page.inner_text("#wide").count("−0.0641") == 60 * 20
    assert page.locator(".scroll").evaluate_all("all => all.every(e => e.scrollHeight <= e.clientHeight + 1)")
    assert "Shown" not in page.inner_text("#wide")
    assert "Shown: the first 200 of 201 rows." in page.inner_text("#long")


@pytest.mark.parametrize("name", ["awkward", "scaling"])
def test_on_a_phone_the_page_fits_and_text_in_figures_stays_legible(page, made, name):
    page.set_viewport_size({"width": 390, "height": 800})
    visit(page, made, f"{name}/report.html")
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    sizes = page.locator("svg text:visible").evaluate_all(
        "all => all.map(e => parseFloat(getComputedStyle(e).fontSize) * e.ownerSVGElement.getScreenCTM().a)"
    )
    assert round(min(sizes)) >= 8


def test_no_figure_cuts_a_level(page, made):
    visit(page, made, "scaling/report.html")
    labels = [text for text in page.locator("svg text").all_text_contents() if "=" in text]
    assert "allowance=100000" in page.locator("#estimates-accuracy svg").text_content()
    assert [text for text in labels if "…" in text] == []
    assert "env.arm=subagents" in page.inner_text("#conditions")
    assert (
        "Not defined for every run"
        not in page.locator("section.card:has(#estimates-accuracy)").text_content()
    )


def test_clicking_a_point_of_a_scatter_figure_opens_its_run(page, made):
    with pipeline.open(made[0] / "scaling") as results:
        dearest = results.sql("SELECT arg_max(run_id, value) FROM metrics WHERE metric = 'tokens'").item()
        viewer = Viewer(results.folder)
    with Server(viewer) as server:
        page.goto(at(server.address, "/report"))
        page.locator("#accuracy_against_tokens").scroll_into_view_if_needed()
        boxes = [point.bounding_box() for point in page.locator("#accuracy_against_tokens svg a").all()]
        assert len(boxes) == 9
        box = max(boxes, key=lambda box: box["x"])
        page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
        page.wait_for_url(f"**/run?id={dearest}*")
        assert page.locator("#timeline").count() == 1
