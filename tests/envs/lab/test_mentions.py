import json

import duckdb
import pytest

from pipeline.core import call
from pipeline.core.loading import folder_of
from pipeline.envs.lab import Lab
from tests.envs.lab.lab_play import ids, play

ME, PEER, TWIN = "9abc1" + "1" * 27, "5670e" + "f2" * 13 + "d", "9abc2" + "3" * 27
CASES = {
    "agent 5670": True,
    "I agree with agent 5670.": True,
    "Agent 5670's best was 0.81": True,
    "AGENT 5670EF found it": True,
    "agent_5670 and x": True,
    "agent-5670": True,
    "Agent5670": True,
    "- 5670: 0.81": True,
    "(5670…)": True,
    "1.5670ef2 leads": True,
    "thanks...5670": True,
    "best 0.81,5670 agrees": True,
    f"see /lab/experiments/{PEER}/003.json": True,
    PEER.upper(): True,
    "9abc2 differs from me": True,
    "Other agents found a ridge.": False,
    f"I am agent {ME}": False,
    "agent 9abc here": False,
    f"[author: {ME} | time: 12.0 s]\nx1 matters": False,
    f"[author: {PEER} | time: 5670.0 s]\nx1 matters": False,
    "0.5670": False,
    "-0.5670": False,
    "[0.1,0.5670,0.5670]": False,
    "x=.5670": False,
    "0,5670": False,
    "-5670": False,
    "1.5670e-3": False,
    "5670e-3": False,
    "5670.25": False,
    "12345670": False,
    "56701": False,
    "agent 567": False,
    "agent 5670a": False,
    "x1 matters and the others do not; reagents": False,
    "": False,
}


@pytest.fixture(scope="module")
def verdicts():
    database = duckdb.connect()
    database.execute(
        "CREATE TABLE events (run_id TEXT, seq BIGINT, time DOUBLE, agent TEXT, kind TEXT, payload TEXT)"
    )
    rows = [(seq, ME, "note", json.dumps({"added": text})) for seq, text in enumerate(CASES)]
    rows += [(-1, agent, "spawn", "{}") for agent in (ME, PEER, TWIN)]
    database.executemany("INSERT INTO events VALUES ('run', ?, 0, ?, ?, ?)", rows)
    database.execute((folder_of(Lab) / "views.sql").read_text())
    found = database.execute("SELECT is_specific FROM lab_mentions ORDER BY seq").fetchall()
    return dict(zip(CASES, (row[0] for row in found), strict=True))


@pytest.mark.parametrize("text", CASES)
def test_what_counts_as_a_mention(verdicts, text):
    assert verdicts[text] == CASES[text]


@pytest.mark.parametrize(
    ("second", "mentions"),
    [
        ("Start.\nAgent {peer} got 0.8.\nI try x2.", 1),
        ("Start. Agent {peer} got 0.8. I try x2.", 1),
        ("I try x2.\nAgent {peer} got 0.8, so x1 is low.\nStart.", 1),
        ("[author: {me} | time: 9.0 s]\nStart.\nAgent {peer} got 0.8.", 1),
        ("Start.\nAgent {peer} got 0.8.\nAgent {peer} got 0.9.", 2),
        ("Start.\nAgent {peer} got 0.85.", 2),
    ],
)
def test_overwriting_a_note_counts_only_the_added_text(second, mentions):
    me, peer, *_ = ids()
    texts = [text.format(me=me, peer=peer[:6]) for text in ("Start.\nAgent {peer} got 0.8.", second)]
    metrics = play({0: [call("write_note", name="n", text=text) for text in texts]}).metrics()
    assert metrics["specific_mentions"] == mentions
