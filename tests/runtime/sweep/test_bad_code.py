"""A fault in an environment's own code fails its run alone, and says where it is."""

import pytest

from pipeline.core import ToolError
from pipeline.testing.provider import FakeProvider
from tests.projects import in_the_tool, project
from tests.sweeps import one, paid, rows, tally

KEY = "sk-for-the-search-tool"


def line_of(code, text):
    file = code / "tally_game/__init__.py"
    return f"{file}:{file.read_text().partition(text)[0].count(chr(10)) + 1}"


def test_an_endless_loop_fails_its_run_with_the_line_and_loses_no_reply(tmp_path, capsys):
    looping = [
        "while self.world.draws.seed == 1:",
        "    try: __import__('time').sleep(0.01)",
        "    except Exception: pass",
    ]
    code = project(tmp_path / "code", in_the_tool(*looping))
    with FakeProvider() as provider:
        results = tally(tmp_path / "out", *paid(provider), "cluster.stall_s=2", config_dir=code)
        assert len(provider.requests) == one(results, "SELECT count(*) FROM calls")
    failed = results.sql("SELECT run_id, seed, error FROM runs WHERE status <> 'complete'").rows()
    said = capsys.readouterr().err
    assert [seed for _, seed, _ in failed] == [1, 1]
    for run_id, _, error in failed:
        assert f"Run {run_id} (" in said
        assert "add has not returned after" in error
        assert any(f"stopped at {line_of(code, line)}." in error for line in looping)


def test_a_policy_that_loops_is_stopped_too(tmp_path):
    code = project(
        tmp_path / "code", ("def scripted(view):\n", "def scripted(view):\n    while True: pass\n")
    )
    results = tally(tmp_path / "out", "reps=1", "condition=calm", "cluster.stall_s=0.5", config_dir=code)
    assert "scripted has not returned after 0.5 s" in one(results, "SELECT error FROM runs")


def test_slow_runs_are_not_failed_for_one_that_loops_in_the_same_tool(tmp_path):
    slow = in_the_tool("while self.world.draws.seed == 0: pass", "__import__('time').sleep(0.1)")
    results = tally(
        tmp_path / "out", "condition=calm", "cluster.stall_s=1.5", config_dir=project(tmp_path / "code", slow)
    )
    assert results.sql("SELECT seed FROM runs WHERE status <> 'complete'").rows() == [(0,)]


def test_slow_steps_do_not_add_up_to_a_stall(tmp_path):
    code = project(tmp_path / "code", in_the_tool("__import__('time').sleep(0.15)"))
    slow = tally(tmp_path / "slow", "reps=2", "cluster.stall_s=2", config_dir=code)
    assert rows(slow) == rows(tally(tmp_path / "quick", "reps=2"))


@pytest.mark.parametrize("error", [ConnectionError, ToolError])
def test_a_key_in_an_exception_is_stored_nowhere(tmp_path, monkeypatch, capsys, error):
    monkeypatch.setenv("SEARCH_API_KEY", KEY)
    raising = f"raise {error.__name__}('GET /search?key=' + os.environ['SEARCH_API_KEY'])"
    code = project(tmp_path / "code", in_the_tool(raising), ("Wake, call", "ToolError, Wake, call"))
    results = tally(tmp_path / "out", config_dir=code)
    stored = str([results.sql(f"FROM {table}").rows() for table in ("runs", "calls", "events")])
    assert "key=[redacted]" in stored
    assert KEY not in stored + capsys.readouterr().err


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("self.total * self.settings.value", "float('nan')"), "'total' cannot store value=nan. Emit finite"),
        (
            ("[self.add]", "[self.add, Tally(self.world, self.settings).add]"),
            "Two tools of one agent are named 'add'",
        ),
    ],
)
def test_a_mistake_is_named_with_its_remedy(tmp_path, change, words):
    results = tally(tmp_path / "out", "reps=1", config_dir=project(tmp_path / "code", change))
    assert words in one(results, "SELECT min(error) FROM runs")


def test_code_that_exits_fails_its_run_and_keeps_the_replies_in_flight(tmp_path):
    code = project(
        tmp_path / "code", ("        self.taken[turn.agent] = ", "        raise SystemExit\n        _ = ")
    )
    with FakeProvider(delay=(0.01, 0.3)) as provider:
        results = tally(tmp_path / "out", *paid(provider), "reps=1", "env.agents=6", config_dir=code)
    assert "SystemExit" in one(results, "SELECT min(error) FROM runs")
    assert one(results, "SELECT count(*) FROM calls") == len(provider.requests) == 12
