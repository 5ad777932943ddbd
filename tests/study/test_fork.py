import json

import pytest

from pipeline.core import Action, InputError, Script, call, external
from pipeline.report.page.html import write_report
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.forking import Edit, fork
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from tests.study.walk import dice, replies, walk, walk_file
from tests.sweeps import one, resume, tally


@pytest.fixture
def walked(tmp_path):
    """One run of six turns, at seed 7. Its second and fifth replies look at the weather."""
    with dice() as provider:
        roll = provider.policy
        provider.policy = lambda view: (
            call("weather", day=turn)
            if (turn := sum(m["role"] == "assistant" for m in view.messages)) in (1, 4)
            else roll(view)
        )
        results = walk(walk_file(tmp_path, {"only": ""}), provider, tmp_path / "out", "seed=7", "env.turns=6")
        provider.requests.clear()
        yield results, provider


def forked(results, name, kind, turn, *overrides, where="true", **edit):
    query = f"SELECT run_id, seq FROM events WHERE kind = '{kind}' AND coalesce((payload ->> 'turn')::INT, 0) = {turn}"
    run_id, seq = results.sql(f"{query} AND {where} ORDER BY seed").row(0)
    settings = ["reps=3", "budget.usd=1", f"out={results.folder.local.with_name(name)}", *overrides]
    return fork(results.folder.out, run_id[:8], Edit(seq, **edit), settings, launcher=in_process)


def test_all_before_a_changed_message_is_free_and_all_after_it_is_new(walked, tmp_path):
    origin, provider = walked
    before = provider.bill
    results = forked(origin, "fork", "message", 3, text="Hurry.")
    assert len(provider.requests) == 3 * 2 * 3
    assert one(results, "SELECT sum(cost_usd) FROM calls") == pytest.approx(provider.bill - before)
    assert replies(results, "turn < 3 AND condition = 'edited'") == replies(origin, "turn < 3") * 3
    assert len(set(replies(results, "turn = 3")) - set(replies(origin))) == 6
    start = (
        "SELECT DISTINCT payload ->> 'text' FROM events WHERE kind = 'message' AND payload ->> 'turn' = '5'"
    )
    assert results.sql(start).rows() == origin.sql(start).rows()
    assert (tmp_path / "log").read_text().split() == ["1", "4", *["4"] * 6]
    contrast = results.sql("FROM contrasts").row(0, named=True)
    assert (contrast["level"], contrast["baseline"], contrast["n"]) == ("edited", "kept", 3)
    assert "this one history" in contrast["note"]
    write_report(results)
    report = results.folder.read_text("report.html")
    assert "matchrep fork" in report
    assert ", to be “Hurry.”. In advance, we planned to run 3 continuations." in report
    assert "continuations of one run in each" in report
    assert "Each result speaks of this one history" in report
    assert replay(results.folder.out) == []
    assert one(resume(results.folder.out, "reps=4"), "SELECT n FROM contrasts") == 4
    with pytest.raises(InputError, match="another fork"):
        forked(origin, "fork", "message", 3)


@pytest.mark.parametrize(
    ("kind", "turn", "edit", "kept", "edited"),
    [
        ("tool", 1, {"text": "sun"}, "rain", "sun"),
        ("tool", 1, {}, "rain", "(empty)"),
        ("message", 3, {}, "Step 3", "(no message)"),
        ("context", 0, {"text": "Be odd."}, "Name a number.", "Be odd."),
        ("reply", 1, {"calls": ['weather {"day": 9}']}, '"day":1', '"day":9'),
        ("reply", 1, {"text": "Let me see."}, '"day":1', "Let me see."),
    ],
)
def test_the_model_is_sent_the_change_in_one_arm_alone(walked, kind, turn, edit, kept, edited):
    origin, provider = walked
    results = forked(origin, "fork", kind, turn, "reps=1", "share=false", **edit)
    sent = [json.dumps(r.body["messages"]).replace('\\"', '"').replace(": ", ":") for r in provider.requests]
    assert results.exit_status == 0
    assert sum(edited in body for body in sent) == len(sent) / 2 > 0
    assert all(kept in body for body in sent if edited not in body)


def test_an_edited_reply_is_scored_and_a_fork_can_be_forked(walked):
    origin, _ = walked
    first = forked(origin, "first", "reply", 5, text="5000")
    assert one(first, "SELECT diff FROM contrasts") == 5000 - int(replies(origin)[5])
    assert one(first, "SELECT sum(cost_usd) FROM calls") == 0
    second = forked(origin, "second", "message", 2, text="Hurry.")
    third = forked(second, "third", "message", 5, where="condition = 'edited'")
    assert min(map(int, replies(third, "turn IN (2, 3, 5)"))) >= 1000
    assert replay(third.folder.out) == []


def test_agents_that_act_at_once_share_their_replies_until_the_change_reaches_them(tmp_path):
    with dice() as provider:
        origin = tally(
            tmp_path / "out",
            "reps=1",
            "condition=calm",
            "model=openai/fake",
            "budget.usd=9",
            "allow_warnings=true",
            *provider.overrides,
        )
        results = forked(origin, "fork", "message", 1, where="agent = 'p0'", text="Hurry.")
    assert replies(results, "agent = 'p1' AND condition = 'kept'") == replies(
        results, "agent = 'p1' AND condition = 'edited'"
    )


def test_what_cannot_be_forked_is_named(walked, tmp_path):
    origin, provider = walked
    run_id = one(origin, "SELECT run_id FROM runs")
    for run, edit, error in [
        ("zz", Edit(2), "No runs"),
        (run_id, Edit(999), "go from 0 to"),
        (run_id, Edit(0), "kind 'spawn'"),
        (run_id, Edit(2, calls=["weather"]), "--call changes a reply"),
        (run_id, Edit(3, calls=["weather 3"]), "JSON object"),
        (run_id, Edit(1, "Name a number. "), "that text already"),
        (run_id, Edit(2), "needs a cap"),
    ]:
        with pytest.raises(InputError, match=error):
            fork(origin.folder.out, run, edit, [f"out={tmp_path / 'fork'}"], launcher=in_process)
    file = next(tmp_path.glob("walk*.py"))
    file.write_text(file.read_text().replace("Step {turn}", "Stride {turn}"))
    with pytest.raises(InputError, match="does not repeat the run"):
        forked(origin, "fork", "message", 3)
    assert not provider.requests
    assert not (tmp_path / "fork").exists()


def test_outside_work_after_the_event_sees_what_the_change_did(tmp_path):
    desk = {}

    async def write(text: str):
        desk["text"] = text
        return "Written."

    async def check():
        return desk["text"] == "good"

    class Writing(Script):
        baselines = {
            "scripted-writer": lambda view: Action(calls=[("write", {"text": "good"}), ("check", {})])
        }

        async def play(self):
            turn = await self.spawn("a", "", [write, check]).ask("Go.")
            return {"beside": turn.results[1].output == "true", "after": await self.call(check)}

    origin = run_in_process(Writing, ["reps=1", f"out={tmp_path / 'out'}"])
    calls = ['write {"text": "bad"}', "check"]
    results = forked(origin, "fork", "reply", 0, "reps=1", "cluster.max_runs=1", calls=calls)
    scores = results.sql("SELECT condition, list(value) FROM metrics GROUP BY 1 ORDER BY 1").rows()
    assert scores == [("edited", [0, 0]), ("kept", [1, 1])]


def test_a_fork_repeats_what_is_unsafe_to_repeat_only_on_the_users_word(tmp_path):
    @external(repeat=False)
    def send(text: str) -> str:
        """Send a letter."""
        with (tmp_path / "sent").open("a") as file:
            return str(file.write(text))

    class Writing(Script):
        baselines = {"scripted-writer": lambda view: call("send", text="x")}

        async def play(self):
            await self.spawn("writer", "Write.", [send]).ask("Go.")

    origin = run_in_process(Writing, ["reps=1", f"out={tmp_path / 'out'}"])
    with pytest.raises(InputError, match=r"may call send for real.*allow_repeats=true"):
        forked(origin, "fork", "message", 0, text="Now.")
    assert (tmp_path / "sent").read_text() == "x"
    assert forked(origin, "fork", "message", 0, "allow_repeats=true", text="Now.").exit_status == 0
    assert (tmp_path / "sent").read_text() == "x" * 7
