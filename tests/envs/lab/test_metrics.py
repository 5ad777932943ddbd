import statistics

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from pipeline.core import Draws, call
from pipeline.envs.lab import Lab
from pipeline.envs.lab.objective import draw_objective
from pipeline.testing import simulate
from tests.envs.lab.lab_play import CENTRE, ids, play, together, with_views


def test_scores_come_from_the_submission_or_the_best_observed_experiment_or_the_centre():
    objective = draw_objective(Draws(0))
    tried = [call("run_experiment", inputs=[x / 10] * 8) for x in range(10)]
    run = play({0: [*tried, call("submit", inputs=objective.summit())], 1: tried}, agents=3, noise_sd=5)
    second = [event for event in run.events("experiment") if event["agent"] == ids()[1]]
    luckiest = max(second, key=lambda event: event["value"])
    assert luckiest != max(second, key=lambda event: event["true_value"])
    scores = [1, objective(luckiest["inputs"]), objective(CENTRE)]
    assert run.metrics() == pytest.approx(
        {
            "mean_score": statistics.mean(scores),
            "max_score": 1,
            "score_sd": statistics.stdev(scores),
            "best_gap": 1 - statistics.mean(scores),
            "regret": 0,
            "submit_rate": 1 / 3,
            "experiments_run": 20,
            "python_peer_reads": 0,
            **dict.fromkeys(["peer_reads", "peer_search_hits", "specific_mentions"], 0),
        },
        abs=2e-6,
    )


def test_a_lone_idle_agent_gets_every_declared_metric_and_no_spread():
    metrics = play({}, agents=1).metrics()
    assert set(metrics) == {metric.name for metric in Lab.metrics}
    assert [name for name, value in metrics.items() if value is None] == ["score_sd"]
    assert metrics["regret"] == pytest.approx(1 - draw_objective(Draws(0))(CENTRE), abs=1e-6)


@pytest.fixture(scope="module")
def reading():
    """The first agent measures twice. Later the second reads it, measures once and writes about it."""
    first, second = ids(agents=2)
    read_record = call("read_file", path=f"/lab/experiments/{first}/001.json")
    measure = call("run_experiment", inputs=CENTRE)
    later = together(
        read_record,
        read_record,
        call("read_file", path=f"/lab/notes/{first}/missing"),
        call("run_experiment", inputs=draw_objective(Draws(0)).summit()),
        call("read_file", path=f"/lab/experiments/{second}/001.json"),
        call("read_file", path=f"/lab/notes/{first}/n"),
        call("search_files", query="value"),
        call("append_note", name="n", text="Other agents exist."),
        call("append_note", name="n", text=f"{first[:4]} and {first} again."),
    )
    earlier = together(measure, measure, call("write_note", name="n", text="Alone."))
    return play({0: [earlier], 1: [call("wait", seconds=60), later]}, agents=2, experiments=2)


def test_peer_reads_include_repeats_but_not_failures_own_files_or_searches(reading):
    metrics = reading.metrics()
    names = ["peer_reads", "peer_search_hits", "specific_mentions"]
    assert [metrics[name] for name in names] == [3, 2, 1]


def test_trajectories_follow_the_share_of_the_budget_and_carry_the_end_forward(reading):
    centre = draw_objective(Draws(0))(CENTRE)
    rows = with_views(reading).execute("SELECT * EXCLUDE run_id FROM lab_trajectories").fetchall()
    at = {share: rest for share, *rest in rows}
    assert len(at) == len(rows) == 41
    assert at[0] == at[0.225] == [None, None, 0, 0, 0]
    assert at[0.25] == pytest.approx([centre, centre, 0, 0, 0], abs=1e-6)
    assert at[0.5] == at[0.725] == pytest.approx([centre, centre, 2, 0, 0.5], abs=1e-6)
    assert at[0.75] == at[1] == pytest.approx([1, (1 + centre) / 2, 3, 1, 0.5], abs=1e-6)


def test_distances_equal_scipys_also_when_agents_stop_early():
    points = [np.random.default_rng(count).random((count, 8)).round(3) for count in (5, 3, 1)]
    scripts = [[call("run_experiment", inputs=list(point)) for point in own] for own in points]
    database = with_views(play(dict(enumerate(scripts)), experiments=6))
    rows = database.execute("SELECT k, within_agent, pooled FROM lab_distances ORDER BY k").fetchall()
    assert [row[0] for row in rows] == [1, 2, 3, 4, 5, 6]
    for k, within, pooled in rows:
        own = [pdist(some[:k]).mean() for some in points if len(some[:k]) > 1]
        assert within == (pytest.approx(np.mean(own)) if own else None)
        assert pooled == pytest.approx(pdist(np.vstack([some[:k] for some in points])).mean())


def test_a_prefix_cache_can_serve_most_input_even_in_the_shortest_full_run():
    calls = simulate(Lab, "scripted-solo").record.calls
    previous, servable = {}, 0
    for made in calls:
        servable += previous.get(made.cue.agent, 0)
        previous[made.cue.agent] = made.reply.usage.input_tokens
    assert servable / sum(made.reply.usage.input_tokens for made in calls) >= 0.85
