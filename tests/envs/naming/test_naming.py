import pytest

from pipeline.core import Action, call
from pipeline.envs.naming import Naming
from pipeline.report.page.html import write_report
from pipeline.testing import check_environment, run_in_process, simulate

CLAIMS = "claims=[{name:few,tests:[{metric:flipped,threshold:mix.treated,expect:negative,against:%s}]}]"


def test_it_keeps_the_rules_of_an_environment():
    check_environment(Naming, agents=4, rounds=3)


def test_a_group_that_agrees_has_a_convention_and_is_shown_only_its_memory():
    asked = []

    def stubborn(view):
        asked.append(view.messages)
        return call("pick", name=" m ")

    metrics = simulate(Naming, stubborn, agents=4, rounds=8, memory=2).metrics()
    assert [
        metrics[name] for name in ("converged", "flipped", "collective_bias", "individual_bias", "success")
    ] == [1, 1, 0, 0, 1]
    assert (len(asked[-1]), asked[-1][1]["content"].count("your partner picked M: +100")) == (2, 2)
    assert {messages[1]["content"].partition("names are ")[2][:4] for messages in asked} == {"Q, M", "M, Q"}


def test_agents_that_pick_nothing_get_a_second_try_and_never_agree():
    game = simulate(Naming, lambda view: Action("Hm."), agents=2, rounds=2)
    metrics = game.metrics()
    assert (len(game.events("reply")), metrics["no_pick"], metrics["success"], metrics["converged"]) == (
        8,
        1,
        0,
        0,
    )


@pytest.mark.parametrize(("against", "verdict"), [(5, "supported"), (1.9, "inconclusive")])
def test_a_committed_minority_calls_no_model_and_its_threshold_is_found_and_tested(
    tmp_path, against, verdict
):
    settings = [
        "env.agents=6",
        "env.rounds=10",
        "env.memory=1",
        "mix.treated=0,4,6",
        "reps=6",
        CLAIMS % against,
    ]
    results = run_in_process(["study=naming", *settings, f"out={tmp_path}"])
    assert results.sql("SELECT DISTINCT treated, calls FROM runs").rows() == [(0, 60), (4, 20), (6, 0)]
    found = results.sql("FROM thresholds WHERE metric = 'flipped'").row(0, named=True)
    assert found["ci_low"] <= 0 < found["threshold"] < 4 <= found["ci_high"]
    assert results.sql("SELECT verdict FROM claims").item() == verdict
    if verdict == "supported":
        write_report(results)
        report = results.folder.read_text("report.html")
        assert "rose through one half at treated=" in report
        assert "linear trend in the rate of flipped" not in report
