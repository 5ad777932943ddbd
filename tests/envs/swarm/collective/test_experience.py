import json

import pytest

from pipeline.core import ToolError
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.genes import Gene, LibraryFile
from pipeline.envs.swarm.scripted.member import IN_ONE_GO
from pipeline.testing import simulate
from tests.envs.swarm.floor import Floor


def conclude(floor, who, task, passed):
    floor.report(who, task, "7" if passed else "10")
    floor.outvote(task, "7", "g" if passed else "gh")


def publish(floor, task, strategy, passed=True, **more):
    floor.claim("a", task)
    floor.do(
        "a", "publish_gene", applies_when="Calendars", keywords=["days", "week"], strategy=strategy, **more
    )
    conclude(floor, "a", task, passed)
    return floor.events("gene_proposed")[-1]["gene"]


def follow(floor, task, passed):
    gene = floor.claim("c", task)["genes"][0]
    floor.do("c", "use_gene", gene=gene["gene"])
    conclude(floor, "c", task, passed)
    return gene["strategy"]


def test_a_gene_enters_the_library_only_with_a_verified_source():
    floor = Floor(3)
    publish(floor, "q1", "Guess.", passed=False)
    assert floor.do("c", "find_genes", query="week") == "[]"
    publish(floor, "q2", "Name the days.")
    assert [gene["strategy"] for gene in json.loads(floor.do("c", "find_genes", query="week"))] == [
        "Name the days."
    ]
    assert floor.events("gene")[0]["source"] == {"author": "a", "task": "q2", "result": "R4"}


def test_a_bad_revision_is_rolled_back():
    floor = Floor(8)
    gene = publish(floor, "q1", "Name the days.")
    follow(floor, "q2", passed=True)
    publish(floor, "q3", "Count your fingers.", revises=gene)
    used = [follow(floor, task, passed=False) for task in ("q4", "q5", "q6")]
    assert used == ["Count your fingers."] * 3
    assert [(e["version"], e["change"]) for e in floor.events("gene")][-2:] == [
        (2, "rolled_back"),
        (1, "restored"),
    ]
    restored = floor.claim("c", "q7")["genes"][0]
    assert (restored["strategy"], restored["record"]) == ("Name the days.", "1 of 1 uses passed")
    assert restored["last_use"]["passed"]
    with pytest.raises(ToolError, match="retired"):
        publish(floor, "q8", "count your  fingers.")


def test_a_bad_gene_with_no_earlier_version_is_retired():
    floor = Floor(5)
    publish(floor, "q1", "Count your fingers.")
    for task in ("q2", "q3", "q4"):
        follow(floor, task, passed=False)
    assert [event["score"] for event in floor.events("gene")] == [0.5, 0.333, 0.25, 0.2, 0.2]
    assert "genes" not in floor.claim("c", "q5")


def test_use_without_a_verdict_does_not_move_a_gene():
    floor = Floor(2)
    gene = publish(floor, "q1", "Name the days.")
    floor.claim("c", "q2")
    for _ in range(5):
        floor.do("c", "use_gene", gene=gene)
    floor.do("c", "release_task", task="q2", reason="It works wonderfully.")
    floor.solve("d", "q2", "7")
    floor.check("e", "q2")
    assert [event["change"] for event in floor.events("gene")] == ["published"]


def test_a_frozen_library_is_read_but_never_changed():
    genes = [
        Gene(id="G1", applies_when="", keywords=["week"], strategy="Count your fingers."),
        Gene(id="G2", applies_when="", keywords=["prime", "factor"], strategy="Sieve.", passed=9),
    ]
    floor = Floor(4, experience="frozen", library=LibraryFile(genes=genes))
    assert [follow(floor, f"q{n}", passed=False) for n in range(1, 5)] == ["Count your fingers."] * 4
    assert (len(floor.events("capsule")), floor.events("gene")) == (4, [])
    assert "publish_gene" not in floor.tools


def test_a_good_gene_lowers_tokens_on_later_unseen_questions():
    settings = {
        "questions": 4,
        "batches": 2,
        "categories": ["multi_step"],
        "options": {"error_rate": 0, "gene": True},
    }
    without, learnt = (
        simulate(Swarm, "scripted-solver", experience=mode, **settings) for mode in ("none", "learn")
    )
    assert {event["strategy"] for event in learnt.events("gene")} == {IN_ONE_GO["strategy"]}
    assert [capsule["task"] for capsule in sorted(learnt.events("capsule"), key=lambda c: c["task"])] == [
        "q5",
        "q6",
        "q7",
        "q8",
    ]
    before, after = without.metrics(), learnt.metrics()
    assert before["accuracy"] == after["accuracy"] == 1
    # A split problem has at least two parts, so it takes at least 17 turns in place of 6.
    assert after["last_batch_tokens"] < before["last_batch_tokens"] / 2
