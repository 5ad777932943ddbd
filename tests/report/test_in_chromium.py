"""Needs Chromium, and skips without it."""

import pytest

import pipeline
from pipeline.report.page.html import write_report
from pipeline.report.server import Server
from pipeline.report.viewer.app import Viewer
from tests.browser import HOSTILE, at, browser, page  # noqa: F401
from tests.report.toy import run_id, toy_study

# ruff: noqa: F811

MODEL = "<b id=injected>$m$</b>"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    out = tmp_path_factory.mktemp("toy")
    folder = toy_study(out, failed=[("nudged", 1)], models=["vendor/a", MODEL])
    with pipeline.open(out) as results:
        write_report(results)
    viewer = Viewer(folder)
    viewer.catalog.snapshot(None)
    with Server(viewer) as server:
        yield server.address, out


def assert_shown_as_text(page, text=HOSTILE):
    assert text in page.inner_text("main")
    assert page.locator("script, img, #injected").count() == 0


def test_the_report_opens_from_its_file_with_markup_shown_as_text(site, page):
    page.goto((site[1] / "report.html").as_uri())
    assert_shown_as_text(page)
    assert MODEL in page.locator("#estimates-score svg").text_content()
    assert page.locator("#estimates-score svg a use, #estimates-score svg a path").count() == 14


def test_a_number_in_the_report_leads_to_what_the_agent_saw(site, page):
    page.goto(at(site[0], "/report"))
    page.locator("#contrasts-score svg a text", has_text="vendor/a").first.click()
    page.get_by_text("Side by side").first.click()
    assert page.locator("#first mark").all_inner_texts() == ["0", "4"]
    page.get_by_text("earlier turns with the same actions").click()
    assert_shown_as_text(page)
    page.locator("#first").get_by_text("What it saw").last.click()
    assert "Play well. Try harder." in page.inner_text("#saw")
    assert '{"value":4}' in page.inner_text("#answered")
    assert_shown_as_text(page)


def test_a_run_has_a_lane_per_agent_and_the_environments_panels(site, page):
    page.goto(at(site[0], "/run", id=run_id("plain", 0, MODEL)))
    assert page.locator("#timeline .lane").all_inner_texts() == ["ann", "bob"]
    assert page.locator("#timeline .turn").count() == 6
    assert page.locator(".panel h3").all_inner_texts() == ["Packets", "Tree", "Spans"]
    assert page.locator(".panel tbody tr").first.locator("mark").all_inner_texts() == ["0", "1"]
    assert_shown_as_text(page)
    page.locator("#timeline .turn").last.click()
    assert "Goodbye" in page.inner_text(".entry:target")


def test_filters_and_searches_live_in_the_url(site, page):
    page.goto(site[0])
    page.select_option("[name='is.model']", MODEL)
    page.select_option("[name=status]", "failed")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url("**/?*status=failed*")
    page.goto(page.url)
    assert page.locator("#runs tbody tr").count() == 1
    assert_shown_as_text(page, MODEL)
    page.fill(".top input", HOSTILE)
    page.press(".top input", "Enter")
    page.wait_for_selector(".searched")
    assert page.locator(".found").count() == 16
    assert_shown_as_text(page)
