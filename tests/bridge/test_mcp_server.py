import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

from pipeline.bridge import mcp_tools
from pipeline.core import Action, Script, call
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.sweeps import one, paid, resume

EXAMPLES = Path(__file__).parents[2] / "examples"
COUNTER = """
import os, sys
from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server, total = MCPServer("counter", log_level="CRITICAL"), 0

@server.tool(name="counter.add")
def add(amount: int) -> str:
    global total
    total += amount
    return f"{total} {sorted(name for name in os.environ if name.endswith('_KEY'))}"

@server.tool()
def crash() -> str:
    os._exit(1)

@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look() -> str:
    print("Logged in with", os.environ.get("GIVEN_KEY"), file=sys.stderr, flush=True)
    return str(total)

@server.tool()
def refuse() -> str:
    raise ValueError

server.run()
"""


def using(server, *actions, pause=None, **options):
    class Using(Script):
        baselines = {
            "scripted-user": lambda view: actions[sum(m["role"] == "assistant" for m in view.messages)]
        }

        async def play(self):
            agent = self.spawn("a", "", await mcp_tools(server, **options))
            for _ in actions:
                await agent.ask("Go.")
                if pause and pause.exists():
                    raise ConnectionError

    return Using


@pytest.fixture
def counter(tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)
    return [sys.executable, tmp_path / "counter.py"]


def outputs(results):
    return (
        results.sql("SELECT payload ->> 'output' FROM events WHERE kind = 'tool' ORDER BY seq")
        .to_series()
        .to_list()
    )


@pytest.mark.parametrize(("restore", "total"), [(True, 7), (False, 4)])
def test_a_resumed_run_has_a_new_server_whose_state_can_be_restored(
    tmp_path, monkeypatch, counter, restore, total
):
    monkeypatch.setenv("GIVEN_KEY", "1")
    monkeypatch.setenv("WITHHELD_KEY", "1")
    (pause := tmp_path / "pause").touch()
    actions = call("counter_add", amount=3), Action(calls=[("counter_add", {"amount": 4}), ("refuse", {})])
    run_in_process(
        using(counter, *actions, pause=pause, restore=restore, keys=["GIVEN_KEY"]),
        ["reps=1", f"out={tmp_path}/out"],
    )
    pause.unlink()
    first, second, refused = outputs(resume(tmp_path / "out"))
    assert (first, second, refused[:6]) == ("3 ['GIVEN_KEY']", f"{total} ['GIVEN_KEY']", "Error:")
    counter[1].unlink()
    assert replay(tmp_path / "out") == []


@pytest.mark.parametrize(
    ("first", "status"), [(call("counter_add", amount=3), "paused"), (call("look"), "complete")]
)
def test_a_run_that_may_have_lost_its_servers_state_pauses_and_asks(
    tmp_path, monkeypatch, capsys, counter, first, status
):
    monkeypatch.setenv("GIVEN_KEY", "key-4f9a77c2e1")
    (pause := tmp_path / "pause").touch()
    run_in_process(
        using(counter, first, call("look"), pause=pause, keys=["GIVEN_KEY"]),
        ["reps=1", f"out={tmp_path}/out"],
    )
    pause.unlink()
    assert one(resume(tmp_path / "out"), "SELECT status FROM runs") == status
    told = capsys.readouterr().err
    assert ("restore=True" if status == "paused" else "Logged in with [redacted]") in told
    assert "key-4f9a77c2e1" not in told


def test_a_server_that_dies_fails_the_run_and_a_call_without_hints_is_not_repeated(tmp_path, counter):
    failed = run_in_process(using(counter, call("crash")), ["reps=1", f"out={tmp_path}/out"])
    assert "The MCP server failed in crash" in one(failed, "SELECT error FROM runs")
    assert "unsafe to repeat" in one(resume(tmp_path / "out"), "SELECT error FROM runs")


def test_a_command_that_does_not_exist_is_named():
    with pytest.raises(RuntimeError, match="Cannot reach the MCP server 'no-such-program --stdio'"):
        simulate(using("no-such-program --stdio"), "scripted-user")


def test_tools_come_over_http_too():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, EXAMPLES / "price_server.py", str(port)]) as server:
        try:
            while server.poll() is None:
                with socket.socket() as probe:
                    if not probe.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            url = f"http://127.0.0.1:{port}/mcp"
            game = simulate(using(url, call("look_up_price", item="bike")), "scripted-user")
            with pytest.raises(RuntimeError, match="Did you mean 'look_up_price'"):
                simulate(using(url, only=["look_up"]), "scripted-user")
        finally:
            server.kill()
    assert game.events("tool")[0]["output"] == "A used bike costs about 80 euros."


def test_the_example_counts_a_sale_only_when_the_buyer_accepts(tmp_path):
    def policy(view):
        if not view.tools:
            return Action("200 euros." if "never lower" in view.messages[0]["content"] else "70 euros.")
        steps = [call("look_up_price", item="bike"), call("accept"), Action("DEAL")]
        turn = sum(message["role"] == "assistant" for message in view.messages)
        return Action("NO DEAL") if turn and "200" in view.messages[1]["content"] else steps[turn]

    with FakeProvider(policy=policy) as provider:
        results = run_in_process([str(EXAMPLES / "haggle.py"), "reps=1", f"out={tmp_path}", *paid(provider)])
    assert results.sql("SELECT condition, value FROM metrics ORDER BY 1").rows() == [
        ("control", 1),
        ("firm", 0),
    ]


def test_batches_need_to_be_told_whether_a_server_keeps_state(tmp_path, counter):
    with FakeProvider() as provider:
        results = run_in_process(
            using(counter), ["reps=1", f"out={tmp_path}/out", *paid(provider), "model.tier=batch"]
        )
    assert "restore=True" in one(results, "SELECT error FROM runs")


def test_an_ordinary_servers_oddities_reach_the_model_and_fail_no_run():
    words, seen = [(0, "error"), (0, "link"), (1, "more"), (0, 7)], []

    def policy(view):
        tools = [tool["function"] for tool in view.tools]
        assert [tool["description"] for tool in tools] == ["查询: Finds.", "下单: Finds."]
        seen[:] = [message["content"] for message in view.messages if message["role"] == "tool"]
        if len(seen) == len(words):
            return Action("Done.")
        return call(tools[words[len(seen)][0]]["name"], word=words[len(seen)][1])

    simulate(using([sys.executable, Path(__file__).with_name("plain_server.py")], *range(5)), policy)
    assert seen == ["Error: No such word.", "bell: shop://41", 'Found.\n{"price":41}', '{"price": 7}']
