import html
import json
import re
import shutil

import pytest

import pipeline
from pipeline.core.records import Event, Reply
from pipeline.core.spec import RunSpec
from pipeline.models.thinking import thinking_of
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.report.viewer.listing import page_of
from pipeline.report.viewer.marks import mark_words
from pipeline.report.viewer.panels import forest, mark_positions, readable
from pipeline.results.store.live import LiveWriter, as_news
from pipeline.study import excluding
from tests.report.toy import NOTE, cell_id, run_id, toy_study


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    viewer = Viewer(toy_study(tmp_path_factory.mktemp("toy"), failed=[("nudged", 1)]))
    viewer.catalog.snapshot(None)
    return viewer


def get(viewer, path, status=200, /, **query):
    response = viewer(PageRequest("GET", path, {name: str(value) for name, value in query.items()}))
    assert response.status == status
    return html.unescape("".join(response.body))


def listed(page):
    return list(dict.fromkeys(re.findall(r"/run\?id=(\w+)", page)))


def test_runs_are_filtered_and_sorted_with_gaps_last(viewer):
    page = get(viewer, "/", sort="-metric.score", **{"is.condition": "nudged"})
    assert listed(page) == [run_id("nudged", seed) for seed in (3, 2, 0, 1)]
    assert listed(get(viewer, "/", metric="score", min=3, max=5)) == [run_id("nudged", 2), run_id("plain", 3)]
    assert listed(get(viewer, "/", status="failed")) == [run_id("nudged", 1)]


def test_pairs_come_largest_first_and_a_lost_one_is_counted(viewer):
    page = get(viewer, "/pairs", a=cell_id("plain"), b=cell_id("nudged"), metric="score")
    assert re.findall(r"<b>(.*?)</b></td>", page) == ["+4", "+3", "+1", "–"]
    assert "3 pairs, 1 lost" in page


def test_a_turn_shows_the_whole_context_that_was_sent(viewer):
    sent = json.loads(
        viewer(
            PageRequest(
                "GET", "/turn", {"id": run_id("nudged", 2), "agent": "bob", "turn": "2", "format": "json"}
            )
        ).body
    )
    roles = [message["role"] for message in sent["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "tool"]
    assert [sent["messages"][i]["content"] for i in (0, 3)] == ["Play well. Try harder.", f"Heard {NOTE}"]
    assert [tool["function"]["name"] for tool in sent["tools"]] == ["say", "guess"]
    assert sent["reply"]["text"] == "Goodbye from seed 2."


def test_the_first_differing_action_is_found_and_a_breakdown_is_none(viewer):
    assert "is turn 1 of bob" in get(viewer, "/compare", a=run_id("plain", 2), b=run_id("nudged", 2))
    assert "No action differs" in get(viewer, "/compare", a=run_id("plain", 1), b=run_id("nudged", 1))
    assert "not matched" in get(viewer, "/compare", a=run_id("plain", 1), b=run_id("plain", 2))


@pytest.mark.parametrize(
    ("phrase", "scope", "runs"),
    [
        ("GOODBYE from seed 2", "", 2),
        ('"CAFÉ"\nsecond', "wrote", 8),
        ("try harder", "saw", 4),
        ("try harder", "wrote", 0),
        ("pondering turn 2", "reasoning", 7),
        ("G.odbye", "", 0),
        ("arguments", "", 0),
    ],
)
def test_search_matches_the_text_and_not_its_json(viewer, phrase, scope, runs):
    page = get(viewer, "/search", q=phrase, **{"in": scope})
    assert page.count('class="card found"') == runs
    assert (f" in {runs} runs" if runs else "No hit in 8 runs") in page


@pytest.mark.parametrize(
    ("path", "query", "status", "cause"),
    [
        ("/run", {"id": "../manifest.json"}, 404, "has no run"),
        ("/run", {"id": ""}, 404, "has no run"),
        ("/figures/../manifest.json", {}, 404, "no such page"),
        ("/", {"study": "other"}, 404, "another folder"),
        ("/", {"seed": "x"}, 400, "whole number"),
        ("/", {"metric": "scor"}, 400, "Did you mean 'score'"),
        ("/", {"item": "x"}, 400, "no item 'x'"),
        ("/pairs", {"metrc": "won"}, 400, "Did you mean 'metric'"),
        ("/run", {"id": run_id("plain", 0), "agent": "anne"}, 400, "Did you mean 'ann'"),
        ("/report", {}, 404, "no report yet"),
    ],
)
def test_a_bad_url_names_its_cause(viewer, path, query, status, cause):
    assert cause in get(viewer, path, status, **query)


def test_runs_appear_as_a_sweep_stores_them_and_damage_is_reported(tmp_path):
    viewer = Viewer(toy_study(tmp_path, played=0))
    assert not viewer.catalog.snapshot(None).runs
    folder = toy_study(tmp_path, played=2)
    assert len(viewer.catalog.snapshot(None).runs) == 4
    folder.write(folder.list("runs")[0], b"broken")
    assert len(viewer.catalog.snapshot(None).runs) == 2
    assert "Left out as damaged: 1 file" in get(viewer, "/")


def test_a_folder_that_is_made_again_is_searched_and_shown_afresh(tmp_path, monkeypatch):
    viewer = Viewer(toy_study(tmp_path, reps=1))
    viewer.catalog.snapshot(None)
    assert "No hit in 2 runs" in get(viewer, "/search", q="other words")
    assert "other words" not in get(viewer, "/run", id=run_id("plain", 0))
    shutil.rmtree(tmp_path)
    monkeypatch.setattr("tests.report.toy.NOTE", "other words")
    toy_study(tmp_path, reps=1, id="another")
    viewer.catalog.snapshot(None)
    # Each of two agents says them, gets them back and has them recorded with its guess.
    assert "12 hits in 2 runs" in get(viewer, "/search", q="other words")
    assert "other words" in get(viewer, "/run", id=run_id("plain", 0))


def test_runs_too_long_to_compare_whole_say_so_and_invent_no_difference(viewer, monkeypatch):
    monkeypatch.setattr("pipeline.report.viewer.matching.MOST_TURNS", 2)
    page = get(viewer, "/compare", a=run_id("plain", 2), b=run_id("nudged", 2))
    assert "Only their first 2 turns are" in page and "No action differs in 2 turns" in page


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ('{"too low":0.57665321,"parts":["a","b"]}', "too low: 0.576653\nparts: (a, b)"),
        (
            [{"name": "Ann", "hops": None}, {"name": "Bob", "hops": 2}],
            "(name: Ann; hops: –)\n(name: Bob; hops: 2)",
        ),
        ([0.5, 1.0], "0.5, 1"),
        ("[0,1]", "[0,1]"),
        ('{"half', '{"half'),
    ],
)
def test_a_panel_shows_no_raw_json_and_leaves_an_answer_as_it_was_written(value, shown):
    assert readable(value) == shown


def test_an_added_metric_and_an_exclusion_show_among_the_pairs_at_once(tmp_path):
    folder = toy_study(tmp_path, reps=2)
    viewer = Viewer(folder)
    assert "2 pairs" in get(viewer, "/pairs")
    pipeline.open(tmp_path).add_metric("mine", lambda run: 17 if run.levels["condition"] == "nudged" else 10)
    excluding.exclude(tmp_path, "By mistake.", [0])
    excluding.undo(tmp_path, [0])
    excluding.exclude(tmp_path, "Odd.", [1])
    viewer.catalog.snapshot(None)
    page = get(viewer, "/pairs", metric="mine")
    assert "1 pair, 1 excluded" in page
    assert re.findall(r'"right"><b>(.*?)</b>', page) == ["+7", "–"]
    assert "excluded from the analysis: Odd." in get(viewer, "/run", id=run_id("plain", 1))
    folder.write("env/exclusions.json", "broken")
    viewer.catalog.snapshot(None)
    assert "exclusions.json is damaged" in get(viewer, "/pairs")


def test_a_panel_cannot_read_files(tmp_path):
    folder = toy_study(tmp_path, reps=1)
    sql = f"FROM read_text('{tmp_path}/manifest.json')"
    folder.write("env/report.yaml", json.dumps({"panels": [{"title": "T", "kind": "table", "sql": sql}]}))
    page = get(Viewer(folder), "/run", id=run_id("plain", 0))
    assert "failed: Permission Error" in page
    assert "format_version" not in page


def test_the_start_of_several_ids_opens_none_of_them(viewer):
    starts = [run_id[0] for run_id in viewer.catalog.snapshot().runs]
    assert "Give more of the ID" in get(viewer, "/run", 400, id=max(starts, key=starts.count))


def test_a_page_of_long_entries_ends_early_and_loses_none():
    sizes = [600_000, 600_000, 1, 1, 1, 1]
    pages = [page_of(sizes, 3, {"page": str(number)}, characters=int).items for number in (1, 2, 3)]
    assert pages == [[600_000, 600_000], [1, 1, 1], [1]]
    assert page_of(sizes, 3, {}, showing=2, characters=int).number == 2


def test_changed_words_of_a_very_long_text_are_marked_as_one_piece():
    same = "word " * 10_000
    assert mark_words(f"{same}old one {same}", f"{same}new two {same}")[1] == [
        (same, False),
        ("new two", True),
        (f" {same}", False),
    ]


@pytest.mark.parametrize(
    ("message", "raw"),
    [
        ({"reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}, None),
        ({"reasoning_items": [{"summary": [{"type": "summary_text", "text": "Hm."}]}]}, None),
        ({"thinking_blocks": [{"thinking": "Hm."}, {"type": "redacted_thinking", "data": "x"}]}, None),
        ({"content": "(no reply)"}, {"choices": [{"message": {"reasoning_content": "Hm."}}]}),
    ],
)
def test_reasoning_is_found_in_each_providers_form_and_where_it_was_cut_off(message, raw):
    assert thinking_of(Reply(message, raw=raw)) == "Hm."


def test_a_run_in_flight_has_panels_and_lanes_though_no_agent_was_spawned(tmp_path):
    folder = toy_study(tmp_path, played=0)
    spec = RunSpec(folder.manifest().cells[0].cell, 0)
    reply = Event(0, 7, "ann", "reply", json.dumps(Reply({}, "So far.").as_event(0)))
    LiveWriter(folder).write([(spec, as_news([reply, Event(1, 7, "ann", "guess", '{"note": "early"}')]))], [])
    viewer = Viewer(folder)
    page = get(viewer, "/run", id=spec.run_id)
    assert all(
        part in page for part in ("So far.", "<h3>Packets</h3>", "Only the turns of ann", "was stopped")
    )
    assert "0 pairs, 3 not run, 1 stopped" in get(viewer, "/pairs")


def test_damage_is_marked_by_position():
    assert mark_positions("00111", "0110") == [("0", False), ("0", True), ("1", False), ("11", True)]


def test_a_tree_keeps_every_node_of_a_cycle_and_of_a_long_chain():
    def opened(nodes):
        return [id for n in nodes if not n.repeat for id in (n.row["id"], *opened(n.children))]

    assert opened(forest([{"id": "a", "parent": "b"}, {"id": "b", "parent": "a"}])) == ["a", "b"]
    assert opened(forest([{"id": i, "parent": i - 1} for i in range(2000)])) == list(range(2000))
