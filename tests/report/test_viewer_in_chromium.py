"""The viewer on long and messy transcripts. Needs Chromium, and skips without it."""

import json
import re
import tarfile
from contextlib import ExitStack
from pathlib import Path
from shutil import copy
from types import SimpleNamespace

import pytest

from pipeline.envs import swarm
from pipeline.report.server import PageRequest, Response, Server
from pipeline.report.viewer.app import Viewer
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from tests.browser import HOSTILE, at, browser, cut_off, hit_count, in_view, page  # noqa: F401
from tests.report import village
from tests.report.messy import AFTERWORD, BROKEN, HUGE, MessyProvider, messy_study
from tests.report.toy import toy_study

# ruff: noqa: F811

RELEASED = Path(__file__).parents[1] / "released" / "format-1"


class Watched(MessyProvider):
    """Holds its first reply back until the viewer shows every run in flight, and keeps the pages of that moment."""

    def watch(self, out, runs):
        self.out, self.runs, self.pages = out, runs, {}
        return self

    def _decide(self, content, entry):
        while not self.pages:
            viewer = quiet_viewer(self.out)
            if len(runs := viewer.catalog.snapshot(None).runs) == self.runs:
                for path in ("/", "/pairs", "/run"):
                    query = {"id": next(iter(runs))} if path == "/run" else {}
                    self.pages[path] = viewer(PageRequest("GET", path, query)).body
        return super()._decide(content, entry)


def quiet_viewer(out):
    """Looking for warnings takes a second, and has tests of its own."""
    viewer = Viewer(Folder(out))
    viewer._warnings = SimpleNamespace(warnings=lambda state: [])
    return viewer


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    root = tmp_path_factory.mktemp("viewer")
    with pytest.MonkeyPatch.context() as patch, Watched().watch(root / "messy", 6) as provider:
        patch.setattr("pipeline.runtime.worker.actor.NEWS_EVERY_S", 0.05)
        messy_study(root / "messy", provider, "reps=1", "model.tools=native,json")
    with MessyProvider() as cheap:
        messy_study(
            root / "poor", cheap, "reps=1", "condition=plain", "model.max_tokens=300,1000,50", usd=0.02
        )
    with MessyProvider(api_key="another") as locked:
        messy_study(root / "locked", locked, "reps=1", "condition=plain")
    toy_study(root / "toy", reps=27)
    village.village_study(root / "village")
    with tarfile.open(RELEASED / "swarm.tar.xz") as archive:
        archive.extractall(root, filter="data")
    for name in ("report.yaml", "views.sql"):
        copy(Path(swarm.__file__).with_name(name), root / "out" / "env")
    with ExitStack() as stack:
        found = SimpleNamespace(requests=[request.body for request in provider.requests], bill=cheap.bill)
        for name, out in {
            "swarm": "out",
            **{name: name for name in ("messy", "poor", "locked", "toy", "village")},
        }.items():
            viewer = quiet_viewer(root / out)
            runs = {run.cell.label: run for run in viewer.catalog.snapshot(None).runs.values()}
            address = stack.enter_context(Server(viewer)).address
            setattr(found, name, SimpleNamespace(address=address, runs=runs, folder=Folder(root / out)))
        found.running = stack.enter_context(Server(lambda request: Response(provider.pages[request.path])))
        yield found


def visit(page, site, path="/", **query):
    page.goto(at(site.address, path, **query))


def messy(sites, condition, tools="native"):
    return sites.messy.runs[f"{condition} · model.tools={tools}"].id


def test_a_search_counts_the_hits_of_all_runs_on_each_of_its_pages(sites, page):
    visit(page, sites.toy, "/search", q="try harder")
    assert hit_count(page) == "54 hits in 27 runs of the 54 searched"
    assert in_view(page.locator("#count"))
    assert page.locator("#by-cell tbody tr").all_inner_texts() == [
        "plain\t0\t0 of 27",
        "nudged\t54\t27 of 27",
    ]
    assert page.locator(".found").count() == 25
    page.get_by_role("link", name="Next").click()
    assert hit_count(page).startswith("54 hits in 27 runs")
    assert page.locator(".found h3 a").all_inner_texts() == ["nudged · seed 25", "nudged · seed 26"]
    assert page.inner_text(".pager") == "First\nRuns 26 to 27 of 27"


def test_a_hit_of_each_kind_opens_in_view_and_marked(sites, page):
    scopes = {
        "prompt": "",
        "message": "saw",
        "reasoning": "reasoning",
        "event": "",
        "result": "",
        "reply": "wrote",
    }
    for place, scope in scopes.items():
        phrase = f"the {place}'s needle"
        visit(page, sites.messy, "/search", q=phrase.upper(), run=messy(sites, "plain"), **{"in": scope})
        assert hit_count(page).startswith("2 hits in 1 run"), place
        assert page.get_attribute(".found h3 a", "href") == page.locator(".hit").first.get_attribute("href")
        agent = page.locator(".hit .agent").last.inner_text().rpartition(" ")[2]
        page.locator(".hit").last.click()
        assert page.inner_text("mark#hit") == phrase
        assert in_view(page.locator("#hit")), place
        assert page.inner_text("h1" if place == "reasoning" else ".entry:has(#hit) .agent").startswith(agent)


def test_long_texts_are_folded_behind_a_control_and_then_whole(sites, page):
    visit(page, sites.messy, "/run", id=messy(sites, "plain"))
    assert cut_off(page) == []
    reply = page.locator(".fold", has_text="the reply's needle").first
    assert reply.bounding_box()["height"] < 300
    reply.get_by_text(f"Show all {len(HUGE):,} characters").click()
    assert reply.locator(".text").inner_text() == HUGE
    assert reply.bounding_box()["height"] > 2500 * 14
    assert page.locator("script, img, #injected").count() == 0


def test_malformed_arguments_are_shown_as_written_beside_what_later_turns_were_sent(sites, page):
    visit(page, sites.messy, "/turn", id=messy(sites, "plain"), agent="ann", turn=0)
    assert page.locator("#answered .call").last.inner_text() == f"note {BROKEN}"
    assert "later turns are sent note {}" in page.inner_text("#answered .repaired")
    page.get_by_text("Next turn").click()
    assert page.locator("#saw .call").last.inner_text() == "note {}"
    assert page.inner_text("#saw .repaired").endswith(f"note {BROKEN}")


def test_a_turn_in_json_mode_shows_what_the_provider_received_and_what_the_model_wrote(sites, page):
    (sent,) = (
        body["messages"]
        for body in sites.requests
        if "response_format" in body and len(body["messages"]) == 4
        if all(words in body["messages"][0]["content"] for words in ("You are ann", "Be eager."))
    )
    visit(page, sites.messy, "/turn", id=messy(sites, "eager", "json"), agent="ann", turn=1)
    assert page.locator("#saw .text").all_text_contents() == [message["content"] for message in sent]
    assert page.inner_text("#new + .entry").startswith("user\nTool result:")
    assert page.inner_text("#written") == '{"action": {"tool": "look", "arguments": {"at": 2}}}' + AFTERWORD
    visit(page, sites.messy, "/run", id=messy(sites, "eager", "json"), agent="ann")
    page.get_by_text("System prompt", exact=True).first.click()
    assert "\n\n".join(page.locator(".prompt").first.locator(".text").all_inner_texts()) == sent[0]["content"]


def test_a_failed_run_leads_to_the_turn_that_failed_and_to_every_paid_reply(sites, page):
    visit(page, sites.messy, status="failed")
    page.locator(".cause").first.click()
    assert "This run failed in turn 1 of ann." in page.inner_text("#ending")
    assert HOSTILE in page.inner_text("#ending")
    # Ann's first reply and Bob's three, each of 1,000 tokens at $1 a million and 100 at $5.
    assert "Replies received: 4, for $0.0060" in page.inner_text("#ending")
    assert page.locator(".entry:not(:has(.notice))", has_text="What it saw").count() == 4
    assert page.locator("#timeline .broke").get_attribute("title").startswith("Turn 1")
    page.locator("#ending").get_by_text("turn 2 of bob").click()
    assert "never applied" in page.inner_text(".entry:target .who")
    assert HUGE in page.text_content(".entry:target")
    page.get_by_text("See what that turn was sent").click()
    assert page.inner_text("h1") == "ann · turn 1"
    assert "Saw 1." in page.inner_text("#saw")
    assert "HTTP 400: No such luck." in page.inner_text("#answered")


def test_a_short_id_opens_its_run_which_names_its_model_and_colours_a_turn_by_all_its_tools(sites, page):
    visit(page, sites.messy)
    assert page.inner_text("#models") == "Model: hosted_vllm/messy."
    short = page.locator("#runs td").first.inner_text()
    page.fill(".top input", short)
    page.press(".top input", "Enter")
    assert page.inner_text(".named a") == "plain · model.tools=native · seed 0"
    visit(page, sites.messy, "/run", id=short)
    assert messy(sites, "plain") in page.inner_text("h1 + p")
    assert page.inner_text("#models") == "Model: hosted_vllm/messy."

    def colours(where):
        return where.locator("i").evaluate_all("all => all.map(i => getComputedStyle(i).backgroundColor)")

    note, look = (colours(page.locator(".legend span", has_text=tool))[0] for tool in ("note", "look"))
    assert note != look
    assert [colours(page.locator("#timeline .turn").nth(turn)) for turn in (0, 1)] == [[note, look], [look]]


def test_side_by_side_only_the_call_that_differs_is_marked(sites, page):
    visit(page, sites.messy, "/compare", a=messy(sites, "plain")[:8], b=messy(sites, "eager")[:8])
    assert page.locator("#first .tool").count() == 4
    assert [call.split() for call in page.locator("#first .differs .call").all_inner_texts()] == [
        ["look", "at", "3"],
        ["note", "text", "more"],
    ]
    assert page.locator("#first mark").all_inner_texts() == ["look", "note"]
    assert page.locator(".differs").count() == 4


def test_the_swarms_page_shows_every_member_that_held_a_task_with_no_label_cut(sites, page):
    run = sites.swarm.runs[next(label for label in sites.swarm.runs if label.startswith("swarm"))]
    events = Reader(sites.swarm.folder).rows("events", run.id).to_pylist()
    claims = [
        (e["agent"], json.loads(e["payload"])["task"]) for e in events if e["kind"] == "task" and e["agent"]
    ]
    visit(page, sites.swarm, "/run", id=run.id)
    assert page.locator(".panel .bad").count() == 0
    shown = (
        page.locator(".panel", has_text="Who worked on what")
        .locator(".lane")
        .evaluate_all(
            "all => all.flatMap(l => [...l.nextElementSibling.querySelectorAll('a')].map(a => [l.innerText, a.text]))"
        )
    )
    assert sorted(map(tuple, shown)) == sorted(claims)
    tasks = [task for _, task in claims]
    twice = next(task for task in tasks if tasks.count(task) == 2)
    first, second = (member for member, task in claims if task == twice)
    tree = page.locator(".panel", has_text="Task tree").last.text_content()
    assert re.search(rf" {re.escape(twice)} \(\w+\): {first} \(\w+\), then {second} \(", tree)
    page.set_viewport_size({"width": 700, "height": 900})
    assert cut_off(page) == []


def test_a_sweep_that_its_budget_or_a_bad_key_stopped_says_so_with_its_spend_and_the_way_on(sites, page):
    visit(page, sites.poor)
    assert "stopped by its budget" in page.inner_text("#state")
    assert page.inner_text("#state .spend") == f"${sites.bill:.4f} spent of $0.0200."
    assert re.match(f"matchrep resume {sites.poor.folder} '?budget.usd=", page.inner_text("#state code"))
    visit(page, sites.poor, "/pairs")
    assert "lost" not in page.inner_text(".count")
    visit(page, sites.locked)
    assert "Incorrect API key" in page.inner_text("#state .reason")
    assert page.inner_text("#state code") == f"matchrep resume {sites.locked.folder}"


def test_a_running_sweep_says_so_and_only_a_failed_pair_is_lost(sites, page):
    visit(page, sites.running)
    assert "still running" in page.inner_text("#state")
    assert page.inner_text("#state .spend").endswith("of $10.00.")
    visit(page, sites.running, "/pairs")
    assert page.inner_text(".count") == "0 pairs, 1 in flight"
    visit(page, sites.running, "/run")
    assert "This run is under way" in page.inner_text("main")
    a, b = (sites.messy.runs[f"{name} · model.tools=json"].cell.id for name in ("plain", "broken"))
    visit(page, sites.messy, "/pairs", a=a, b=b)
    assert page.inner_text(".count") == "0 pairs, 1 lost"


def test_numeric_levels_are_listed_in_numeric_order(sites, page):
    visit(page, sites.poor)
    assert page.locator("[name$=max_tokens] option").all_inner_texts() == [
        "Any",
        "50",
        "300",
        "1000",
    ]


def open_village(page, sites, condition, **query):
    visit(page, sites.village, "/run", id=sites.village.runs[condition].id, **query)


def audiences(page):
    """Each text that is said to have reached someone: its speaker, its words and what is said of it."""
    return page.locator(".audience").evaluate_all(
        """all => all.map(e => [
            e.closest('.entry').querySelector('.agent').innerText, e.previousElementSibling.innerText, e.innerText.trim()
        ])"""
    )


@pytest.mark.parametrize("condition", ["told", "minutes"])
def test_each_speech_stands_once_with_its_hearers_and_a_decision_has_none(sites, page, condition):
    page.set_viewport_size({"width": 390, "height": 800})
    open_village(page, sites, condition)
    shown = page.inner_text("main")
    speeches = [village.speech(name, month) for month in (1, 2, 3) for name in village.FISHERS]
    assert [shown.count(sentence) for speech in speeches for sentence in speech.split(". ")] == [1] * 18
    # Nobody has a turn after the last month's speeches, so only later speakers hear those.
    hearers = ["Bob and Cy", "Cy and Ann", "Ann and Bob"] * 2 + ["Bob and Cy", "Cy"]
    assert [(text, note) for _, text, note in audiences(page)] == [
        (speech, f"Heard by {names}.") for speech, names in zip(speeches, hearers, strict=False)
    ]
    assert shown.count("Month 3. How many do you catch?") == 3
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    last = page.locator(".entry:has(.told)").last
    last.locator(".repeat").last.click()
    assert speeches[-2] in page.inner_text(":target")
    last.get_by_text("What it saw").click()
    assert all(speech in page.inner_text("#saw") for speech in speeches[:-1])


def test_nobody_is_said_to_have_heard_what_it_did_not(sites, page):
    open_village(page, sites, "rumours")
    said = village.LINES
    assert audiences(page) == [
        ["Ann", said["twice"], "The same words reached Cy."],
        ["Bob", said["twice"], "The same words reached Cy."],
        ["Bob", said["short"], "The same words reached Cy."],
        ["Ann", said["posted"], "Heard by Cy."],
    ]
    assert page.locator("script, img, #injected").count() == 0


def test_known_lines_in_a_new_order_are_not_cut(sites, page):
    open_village(page, sites, "rumours", agent="Gus")
    first, reordered, repeated = page.locator(".told .text").all()
    assert first.inner_text().split("\n")[:-1] == village.SCORES
    assert reordered.inner_text().split("\n")[:-1] == village.SCORES[::-1]
    assert repeated.inner_text().endswith("… Say: short")


def test_a_crowd_is_shown_a_page_at_a_time_and_its_hearers_are_counted(sites, page):
    open_village(page, sites, "crowd")
    assert page.locator("#timeline .lane").count() == page.locator(".panel tbody tr").count() == 100
    assert page.locator("option").count() == 0
    notes = [note for _, _, note in audiences(page)]
    assert len(notes) == village.CROWD
    assert all(re.fullmatch(r"Heard by (p\d+, ){6}p\d+ and 97 more\.", note) for note in notes)
    page.locator("#timeline").get_by_text("Next").click()
    rest = [f"p{seat}" for seat in range(100, village.CROWD)]
    assert page.locator("#timeline .lane").all_inner_texts() == rest
    assert page.locator(".panel td:first-child").all_inner_texts() == rest
    page.fill("[name=agent]", "p103")
    page.get_by_role("button", name="Show").click()
    assert page.locator(".entry .agent").all_inner_texts() == ["p103"] * 3
    assert village.speech("p0", 1) in page.text_content("main")


def test_a_phrase_to_mark_is_gone_to_on_whichever_page_it_is(sites, page):
    def mark(phrase):
        page.fill("form [name=q]:below(#transcript)", phrase)
        with page.expect_navigation():
            page.get_by_role("button", name="Show").click()

    open_village(page, sites, "crowd")
    assert "curtain falls" not in page.content()
    for phrase in ("curtain falls", "as p57 sees it", "applause"):
        mark(phrase)
        assert page.inner_text("mark#hit") == phrase
        assert in_view(page.locator("#hit"))
    mark("nowhere")
    assert page.inner_text("#hit") == "The phrase is not in this run."
    assert in_view(page.locator("#hit"))
    visit(page, sites.messy, "/run", id=messy(sites, "plain"), agent="bob")
    mark("the reasoning's needle")
    assert in_view(page.locator("mark#hit"))


def test_text_that_is_copied_from_a_page_is_found(sites, page):
    open_village(page, sites, "rumours")
    copied = page.locator(".reply .text", has_text="Meet").inner_text()
    assert copied == village.LINES["awkward"].replace("\r", "\\r").replace("\x1b", "\\x1b")
    for phrase, marked in {
        f"{copied} ": copied,
        "…THE CAFÉ at…": "the cafe\u0301\\r\nat",
        "cre\u0300me": "crème",
    }.items():
        page.focus(".top input")
        page.keyboard.insert_text(phrase)
        page.keyboard.press("Enter")
        assert hit_count(page).startswith("1 hit in 1 run")
        page.click(".found h3 a")
        assert page.inner_text("mark#hit") == marked
        assert in_view(page.locator("#hit"))


def test_pairs_count_those_that_rose_fell_and_tied(sites, page):
    plain, nudged = (sites.toy.runs[name].cell.id for name in ("plain", "nudged"))
    # A score of 4 wins. It is the seed, or when nudged twice the seed plus 1, so only seeds 2 and 3 differ.
    visit(page, sites.toy, "/pairs", a=plain, b=nudged, metric="won")
    assert page.inner_text("#directions") == "From A to B, won rose in 2, fell in 0 and tied in 25."
    visit(page, sites.toy, "/pairs", a=nudged, b=plain, metric="won")
    assert page.inner_text("#directions") == "From A to B, won rose in 0, fell in 2 and tied in 25."


@pytest.mark.parametrize(
    ("env", "kind", "key"),
    [
        ("swarm", "key", lambda payload: payload["key"]["answer"]),
        ("qa", "question", lambda payload: payload["question"]["answer"]),
        ("drift", "answer_key", lambda payload: f"{round(payload['answer'], 2):g}"),
    ],
)
def test_a_shipped_panel_has_the_right_answer_beside_the_one_given(tmp_path, page, env, kind, key):
    with tarfile.open(RELEASED.with_name("format-2") / f"{env}.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    copy(Path(swarm.__file__).parents[1] / env / "report.yaml", tmp_path / "out" / "env")
    viewer = quiet_viewer(tmp_path / "out")
    run_id = next(iter(viewer.catalog.snapshot(None).runs))
    events = Reader(Folder(tmp_path / "out")).rows("events", run_id).to_pylist()
    keys = [key(json.loads(event["payload"])) for event in events if event["kind"] == kind]
    with Server(viewer) as server:
        page.goto(at(server.address, "/run", id=run_id))
    panel = page.locator(".panel", has_text="right_answer")
    column = panel.locator("th").all_inner_texts().index("right_answer") + 1
    assert panel.locator(f"td:nth-child({column})").all_inner_texts() == keys
    assert not any('{"' in text for text in page.locator(".panel").all_text_contents())


def test_a_misspelt_filter_is_refused_with_the_nearest_right_one(sites, page):
    for query, advice in [
        ({"condition": "plain"}, "is.condition"),
        ({"is.conditon": "plain"}, "is.condition"),
        ({"is.condition": "plane"}, "plain"),
        ({"status": "faild"}, "failed"),
        ({"sort": "-metric.scor"}, "score"),
    ]:
        for path in ("/", "/search") if "sort" not in query else ("/",):
            # Chromium would log a page with this status as an error.
            answer = page.request.get(
                at(sites.toy.address, path, **query, **({} if path == "/" else {"q": "go"}))
            )
            assert (answer.status, f"Did you mean &#39;{advice}&#39;" in answer.text()) == (400, True)
