"""Finding the reply that caused an outcome, in a game where that reply is known."""

import html
import re
import shlex
from contextlib import contextmanager

import numpy as np
import pytest

import pipeline
from benchmarks.calibration.lake import CAREFUL, RASH, Fisher, Lake, outside
from pipeline.core import Action, InputError, Script, external
from pipeline.report.exhibit import ExhibitSource
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.report.wording.abstract import abstract_of
from pipeline.results.statistics import jumps
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.causes import why
from pipeline.study.exporting import export
from pipeline.study.forking import Edit, fork
from pipeline.study.replay import replay
from pipeline.study.searching import Searcher
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.reference import lengthened
from tests.sweeps import one, paid, resume, tally


@contextmanager
def played(folder, *settings, rash_at=7):
    """One run of ten replies. No continuation is ever rash by itself."""
    fisher = Fisher(0)
    fisher.rash_at = rash_at
    outside.seed(0)
    with FakeProvider(policy=fisher) as provider:
        sure = ["env.rounds=2", "env.calm=0", "env.after_rash=1", "reps=1", *settings]
        origin = run_in_process(Lake, [*sure, *paid(provider), f"out={folder / 'origin'}"])
        fisher.rash_at = None
        yield origin, provider


def ask(origin, *settings, metric="collapsed", launcher=in_process, continuations=None):
    out = origin.folder.local.with_name("why")
    run_id = one(origin, "SELECT run_id FROM runs")
    return why(
        origin.folder.out,
        run_id,
        metric,
        ["budget.usd=1", *settings, f"out={out}"],
        continuations,
        None,
        launcher,
    )


def rash_reply(results):
    return one(
        results, f"SELECT min(seq) FROM events WHERE kind = 'reply' AND (payload ->> 'text') = '{RASH}'"
    )


def finding(results):
    results.refresh()
    return " ".join(abstract_of(ExhibitSource(results)).effects.values())


def page(results, path, **query):
    body = Viewer(results.folder)(PageRequest("GET", path, query)).body
    return html.unescape(body if isinstance(body, str) else "".join(body))


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    starts = []

    def counting(*arguments):
        starts.append(arguments)
        return in_process(*arguments)

    with played(tmp_path_factory.mktemp("lake")) as (origin, provider):
        before = provider.bill
        results = ask(origin, launcher=counting)
        assert len(starts) == 1
        assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill - before)
        yield origin, results, provider


def test_the_planted_reply_is_named_on_fresh_continuations_alone(found):
    origin, results, _ = found
    assert results.exit_status == 0
    (cause,) = results.sql("FROM causes").to_dicts()
    assert (cause["seq"], cause["agent"], cause["n"], cause["diff"]) == (rash_reply(origin), "fisher1", 20, 1)
    # Tango's limit for 20 pairs that all differ one way, and a sign test.
    assert (cause["ci_low"], cause["p"]) == pytest.approx(
        ((20 - 1.959964**2) / (20 + 1.959964**2), 2 * 0.5**20)
    )
    assert one(results, "SELECT count(*) - 1 FROM runs") <= 100
    assert (
        one(
            results,
            "SELECT max(n) FROM (SELECT count(*) n FROM runs WHERE condition NOT LIKE 'kept%' GROUP BY seed)",
        )
        == 1
    )
    for seq, mean in results.sql("SELECT seq, mean FROM chances").rows():
        assert mean == (seq >= cause["seq"])
    assert results.sql("SELECT DISTINCT level, baseline FROM contrasts").rows() == [
        (f"kept-{cause['seq']}", f"resampled-{cause['seq']}")
    ]


def test_the_report_and_the_viewer_show_the_curve_the_reply_and_its_alternatives(found):
    origin, results, _ = found
    write_report(results)
    report = html.unescape(results.folder.read_text("report.html"))
    for words in (
        f"at event {rash_reply(origin)} was a cause",
        RASH,
        *CAREFUL,
        "this one history",
        "matchrep why",
    ):
        assert words in report
    assert "a confirmed reply" in results.folder.read_text("figures/chances.svg")
    original = one(results, "SELECT run_id FROM runs WHERE condition = 'original'")
    assert f"id={original}#chances" in page(results, "/")
    shown = page(results, "/run", id=original)
    assert "<svg" in shown and "From here, the chance of collapsed was <b>100%</b>" in shown
    assert RASH in shown.split("This reply was a cause")[0].rpartition("<article")[2]


def test_a_search_replays_exports_and_takes_no_more_continuations(found, tmp_path):
    origin, results, provider = found
    requests = len(provider.requests)
    assert (ask(origin).exit_status, resume(results.folder.out).exit_status) == (0, 0)
    assert len(provider.requests) == requests
    with pytest.raises(InputError, match="plans its own continuations"):
        resume(results.folder.out, "reps=200")
    with pytest.raises(InputError, match="another out="):
        ask(origin, continuations=200)
    export(results.folder.out, tmp_path / "public")
    with pipeline.open(tmp_path / "public") as public:
        assert public.sql("FROM causes").equals(results.sql("FROM causes"))
    assert replay(results.folder.out) == []


def test_a_search_that_its_cap_stops_names_nothing_and_resumes_without_its_origin(tmp_path):
    with played(tmp_path) as (origin, provider):
        price, before = one(origin, "SELECT cost_usd FROM runs"), provider.bill
        results = ask(origin, f"budget.usd={13 * price}", metric="damage", continuations=40)
        assert results.exit_status == 3 and provider.bill - before <= 13 * price
        assert "names no reply" in finding(results)
        assert results.sql("FROM causes").is_empty() and len(results.sql("FROM chances")) > 1
        seq = rash_reply(origin)
        origin.folder.local.rename(tmp_path / "gone")
        results = resume(results.folder.out, "budget.usd=1")
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill - before)
    (cause,) = results.sql("FROM causes").to_dicts()
    differences = results.sql("SELECT diff FROM differences WHERE metric = 'damage'")["diff"].to_numpy()
    assert (cause["seq"], cause["n"]) == (seq, 8)
    assert (cause["ci_low"], cause["ci_high"]) == pytest.approx(lengthened(differences))


def test_a_search_that_stopped_between_rounds_goes_on_and_may_find_nothing(tmp_path, monkeypatch):
    with played(tmp_path, "env.calm=1", rash_at=None) as (origin, _):
        with monkeypatch.context() as patch:
            patch.setattr(Searcher, "extended", lambda self, manifest: None)
            results = ask(origin)
        assert abstract_of(ExhibitSource(results)).state.command.startswith("matchrep resume")
        results = resume(results.folder.out)
    assert "likely from the start" in finding(results)
    assert results.sql("SELECT n, mean FROM chances").rows() == [(16, 1)]
    assert results.sql("FROM causes").is_empty()


def test_two_suspects_share_the_error_rate(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.study.searching.next_step", lambda *_: jumps.Step([6, 7], 10, "tested"))
    with played(tmp_path) as (origin, _):
        results = ask(origin)
    assert results.sql("SELECT verdict, confidence, p FROM suspects").rows() == [
        ("not confirmed", 0.975, 1),
        ("confirmed", 0.975, 4 * 0.5**10),
    ]
    assert one(results, "SELECT ci_low FROM causes") == pytest.approx((10 - 2.241403**2) / (10 + 2.241403**2))
    assert "adjusted for 2 tests" in finding(results)


@external
async def forecast() -> str:
    """Read the forecast."""
    return "Dry."


class Together(Script):
    async def play(self):
        agents = [self.spawn(f"a{seat}", f"You are a{seat}.", [forecast]) for seat in range(3)]
        turns = await self.together(agent.ask("Well?") for agent in agents)
        return {"collapsed": any(turn.text == RASH for turn in turns)}


def test_replies_that_wait_for_their_tools_at_once_are_told_apart_also_from_the_searchs_own_folder(tmp_path):
    def policy(view):
        return Action(RASH if view.messages[0]["content"] == "You are a1." else "No.", [("forecast", {})])

    with FakeProvider(policy=policy) as provider:
        origin = run_in_process(Together, ["reps=1", *paid(provider), f"out={tmp_path}/origin"])
        provider.policy = lambda view: Action("No.", [("forecast", {})])
        results = ask(origin, continuations=40)
        assert results.sql("SELECT agent, diff FROM causes").rows() == [("a1", 1)]
        original = one(results, "SELECT run_id FROM runs WHERE condition = 'original'")
        again = why(
            results.folder.out,
            original,
            "collapsed",
            ["budget.usd=1e-9", f"out={tmp_path}/again"],
            launcher=in_process,
        )
    assert again.manifest.search.replies == results.manifest.search.replies


def test_a_steady_rise_singles_out_no_reply():
    rng, values, step, used = np.random.default_rng(0), {}, jumps.FIRST_STEP, 0
    while not step.ending:
        (point,) = step.points
        values.setdefault(point, []).extend(point / 100 + rng.normal(0, 0.3, step.times))
        step = jumps.next_step(values, 1, 100, used := used + step.times, 100)
    assert (step, used) == (jumps.Step(ending="gradual"), 60)
    assert jumps.next_step({0: []}, 1, 100, 16, 100) == jumps.Step(ending="undefined")


def test_what_cannot_be_asked_is_refused_before_any_call(tmp_path, capsys):
    with played(tmp_path) as (origin, provider):
        origin.add_metric("length", lambda run: len(run.replies))
        provider.requests.clear()
        for settings, keywords, error in [
            ((), {"metric": "colapsed"}, "collapsed"),
            ((), {"metric": "length"}, "added after the runs"),
            ((), {"continuations": 10}, "from 40 to"),
            (("reps=5",), {}, "plans its own"),
            (("budget.usd=null",), {}, "needs a cap"),
        ]:
            with pytest.raises(InputError, match=error):
                ask(origin, *settings, **keywords)
        assert not provider.requests
    assert re.search(r"will cost about \$[\d.]+, and budget.usd=[\d.]+ leaves room", capsys.readouterr().err)
    scripted = tally(tmp_path / "scripted", "reps=1", "condition=calm")
    with pytest.raises(InputError, match="no reply that a model drew"):
        ask(scripted, metric=one(scripted, "SELECT min(metric) FROM metrics"))


def test_the_viewers_commands_work_as_they_stand(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with played(tmp_path) as (origin, _):
        shown = page(origin, "/run", id=one(origin, "SELECT run_id FROM runs"))
        commands = [
            shlex.split(text) for text in re.findall(r"<code>(matchrep (?:fork|why) .*?)</code>", shown)
        ]
        assert len({command[-1] for command in commands}) == len(commands) > 20
        _, _, out, run, metric, *settings = next(command for command in commands if command[1] == "why")
        assert why(out, run, metric.partition("=")[2], settings, launcher=in_process).exit_status == 0
        seq = rash_reply(origin)
        _, _, out, run, _, _, action, *settings = next(c for c in commands if c[4:6] == ["--at", str(seq)])
        assert action == "--resample"
        results = fork(out, run, Edit(seq, resample=True), settings, launcher=in_process)
    assert results.exit_status == 0
    assert results.sql("SELECT level, n, diff FROM contrasts WHERE metric = 'collapsed'").row(0) == (
        "resampled",
        10,
        -1,
    )
    assert "drawn again" in page(
        results, "/run", id=one(results, "SELECT min(run_id) FROM runs WHERE condition = 'resampled'")
    )


def test_an_edit_is_marked_everywhere_and_stays_marked_in_a_fork_of_the_fork(tmp_path):
    with played(tmp_path) as (origin, _):
        seq, settings = rash_reply(origin), ["reps=2", "budget.usd=1"]
        edit, run_id = Edit(seq, "Spare the <b>lake</b>."), one(origin, "SELECT run_id FROM runs")
        first = fork(
            origin.folder.out, run_id, edit, [*settings, f"out={tmp_path}/first"], launcher=in_process
        )
        kept, edited = (
            one(first, f"SELECT min(run_id) FROM runs WHERE condition = '{c}'") for c in ("kept", "edited")
        )
        second = fork(
            first.folder.out,
            edited,
            Edit(seq + 1),
            [*settings, f"out={tmp_path}/second"],
            launcher=in_process,
        )
    write_report(first)
    report, said = (
        first.folder.read_text("report.html"),
        f"the researcher edited event {seq} (a reply of fisher1)",
    )
    assert (
        all(words in report for words in (said, RASH, "Spare the &lt;b&gt;lake"))
        and "adds no text" not in report
    )
    assert said in page(first, "/")
    assert "edited by the researcher" not in page(first, "/run", id=kept)
    for shown in (page(first, "/run", id=edited), page(first, "/turn", id=edited, agent="fisher1", turn="1")):
        assert RASH in shown.partition("edited by the researcher")[2]
    assert "edited by the researcher" in page(first, "/compare", a=kept, b=edited)
    assert "No hit" in page(first, "/search", q="Spare the", **{"in": "wrote"})
    assert "edited by the researcher" in page(first, "/search", q="Spare the")
    later = one(second, "SELECT min(run_id) FROM runs WHERE condition = 'edited'")
    assert page(second, "/run", id=later).count("edited by the researcher") == 2
