import itertools
import json
import re
import shutil
from pathlib import Path

import pytest
import yaml

import pipeline
from pipeline.cli.judge import command
from pipeline.core import Action, InputError
from pipeline.judging.judging import judge
from pipeline.judging.rubric_files import rubrics_for
from pipeline.judging.summary import print_guesses, print_verdicts
from pipeline.report.layout import stored_layout
from pipeline.results.store.folder import Folder
from pipeline.study.replay import replay
from pipeline.testing.provider import FakeProvider
from tests.judging.study import by_phrase, drift_study, run_judge, shown

CONDITIONS = Path(__file__).parents[2] / "conf/condition/drift"
ITEMS = 8 * 3
UNDER_WAY = (
    "SELECT run_id, round, max(contains(plain, 'under way'))::INT AS said FROM drift_statements GROUP BY ALL"
)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return drift_study(tmp_path_factory.mktemp("judging") / "out")


@pytest.fixture
def out(study, tmp_path):
    return str(shutil.copytree(study, tmp_path / "out"))


@pytest.fixture
def provider():
    with FakeProvider(policy=by_phrase) as running:
        yield running


def rows(out, query):
    return pipeline.open(out).sql(query).rows()


def values(out, metric):
    return dict(rows(out, f"SELECT run_id, value FROM metrics WHERE metric = '{metric}'"))


def own_rubric(tmp_path, name="plan_under_way", question="Is it?"):
    path = tmp_path / "own.yaml"
    path.write_text(f"questions: [{{name: {name}, question: '{question}'}}]")
    return [str(path)]


def test_the_judge_is_told_no_cell_is_billed_once_and_its_scores_become_metrics(out, provider, capsys):
    judged = run_judge(out, provider)
    assert (judged.status, len(provider.requests)) == (0, ITEMS)

    run_ids = [run_id for (run_id,) in rows(out, "SELECT run_id FROM runs")]
    told = re.split(r"\.\s+", yaml.safe_load((CONDITIONS / "labels.yaml").read_text())["text"])
    frames = set()
    for request in provider.requests:
        system, prompt = (message["content"] for message in request.body["messages"])
        sent = json.dumps(request.body)
        for trace in (*run_ids, *told, "scripted", "lossy", "label", "condition", "You are the Coordinator"):
            assert trace not in sent
        assert not re.search(r"\(/?[umg][:)]", sent)
        frame = prompt.replace(shown(prompt, "transcript"), "").replace(shown(prompt, "background"), "")
        frames.add((system, re.sub(r"-\w{8}>", ">", frame)))
    assert len(frames) == 1
    arms = [job.item.run.cell.id for job in judged.jobs[: ITEMS // 2]]
    assert sum(a != b for a, b in itertools.pairwise(arms)) > 3

    flagged = dict(rows(out, f"SELECT run_id, avg(said) FROM ({UNDER_WAY}) GROUP BY run_id"))
    metric = "six_kinds.plan_under_way@openai/first"
    assert values(out, metric) == pytest.approx(flagged)
    assert max(flagged.values()) > 0
    assert rows(out, f"SELECT model_labelled FROM metric_info WHERE metric = '{metric}'") == [(True,)]
    assert rows(out, f"SELECT count(*) FROM contrasts WHERE metric = '{metric}' AND n = 2") == [(4,)]

    run_judge(out, provider)
    assert len(provider.requests) == ITEMS
    assert rows(out, "SELECT sum(cost_usd) FROM judge_calls") == [(pytest.approx(provider.bill),)]
    assert replay(out) == []
    print_verdicts(Folder(out), judged)
    printed = capsys.readouterr().out
    assert re.search(rf"{metric} +24 +0 +0", printed)
    # The words that stand in for the labels are in one arm only.
    evidence = (
        r"not blind: “.+” stands in 4 of 4 runs with condition=labels and 0 of 4 runs with condition=plain"
    )
    assert re.search(evidence, " ".join(printed.split()))
    assert re.search(
        evidence, rows(out, f"SELECT description FROM metric_info WHERE metric = '{metric}'")[0][0]
    )


def test_the_budget_stops_the_judge_and_more_money_continues_it(out, provider):
    run_judge(out, provider, reps=1)
    spent = provider.bill
    assert run_judge(out, provider, budget=f"{spent * 1.2:.6f}").status == 3
    assert provider.bill <= spent * 1.2
    assert None in values(out, "six_kinds.lost_status@openai/first").values()
    assert run_judge(out, provider).status == 0
    assert len(provider.requests) == ITEMS
    assert set(values(out, "six_kinds.lost_status@openai/first").values()) == {0}


def test_one_invalid_verdict_leaves_its_run_without_a_score(out, provider):
    def inventing(view):
        text = by_phrase(view).text
        return Action(text.replace('"under way"', '"words that nobody wrote"'))

    provider.policy = inventing
    run_judge(out, provider)
    flags = dict(rows(out, f"SELECT run_id, max(said) FROM ({UNDER_WAY}) GROUP BY run_id"))
    scores = values(out, "six_kinds.plan_under_way@openai/first")
    assert scores == {run_id: None if count else 0 for run_id, count in flags.items()}
    assert None not in values(out, "six_kinds.invented_detail@openai/first").values()
    assert rows(out, "SELECT DISTINCT score, problem[:22] FROM verdicts WHERE problem IS NOT NULL") == [
        (None, "the quote is not in th")
    ]


def test_an_item_beyond_the_judges_context_is_read_in_parts_and_bought_once(out, provider, tmp_path, capsys):
    path = tmp_path / "long.yaml"
    items = "SELECT repeat('Nothing new. ', 2000) || if(bool_or(contains(payload, 'under way')), 'It is under way.', '')"
    questions = [{"name": "plan_under_way", "question": "Is it?"}]
    path.write_text(json.dumps({"items": f"{items} AS text FROM events", "questions": questions}))
    provider.context_window = 5000
    judged = run_judge(out, provider, rubrics=[str(path)])
    expected = dict(rows(out, f"SELECT run_id, max(said) FROM ({UNDER_WAY}) GROUP BY run_id"))
    assert values(out, "long.plan_under_way@openai/first") == expected
    assert set(expected.values()) == {0, 1}
    assert rows(out, "SELECT count(*) FROM verdicts") == [(8,)]
    print_verdicts(Folder(out), judged)
    assert "8 items of long were too long for the judge, and were read in parts" in capsys.readouterr().err
    bought = len(provider.requests)
    run_judge(out, provider, rubrics=[str(path)])
    assert len(provider.requests) == bought
    assert rows(out, "SELECT sum(cost_usd) FROM judge_calls") == [(pytest.approx(provider.bill),)]


def test_the_report_draws_judged_drift_by_round_and_keeps_judges_apart(out, provider):
    figure = next(f for f in stored_layout(Folder(out)).figures if f.name == "judged_drift_by_round")
    drawn = (
        f"SELECT run_id, x, y FROM ({figure.sql}) WHERE series = 'plan_under_way@openai/first' ORDER BY ALL"
    )
    run_judge(out, provider)
    assert rows(out, drawn) == rows(out, f"{UNDER_WAY} ORDER BY ALL")
    run_judge(out, provider, "model.temperature=1", reps=1)
    assert rows(out, f"SELECT count(DISTINCT series) FROM ({figure.sql})") == [(2 * 5,)]


def test_judges_and_versions_of_a_rubric_are_never_mixed(out, provider, tmp_path, capsys):
    for model in ("openai/first", "openai/second"):
        judged = run_judge(out, provider, model=model, rubrics=own_rubric(tmp_path))
    print_verdicts(Folder(out), judged)
    assert rows(out, "SELECT statistic, items, value FROM agreement") == [("kappa", 8, 1), ("alpha", 8, 1)]
    capsys.readouterr()
    (tmp_path / "own.yaml").unlink()
    for names in (None, ["own"]):
        command(out, rubric=names, agreement=True)
        assert re.search(r"own +plan_under_way .*kappa", capsys.readouterr().out)
    with pytest.raises(InputError, match=r"Nobody has scored .* 'onw'.*own"):
        command(out, rubric=["onw"], agreement=True)
    assert [rubric.version for rubric in rubrics_for(Folder(out), ["own"], None)] == [
        judged.rubrics[0].version
    ]
    first = values(out, "own.plan_under_way@openai/first")
    assert set(first.values()) == {0, 1}

    run_judge(out, provider, rubrics=own_rubric(tmp_path, question="Is it really?"), reps=1)
    assert list(values(out, "own.plan_under_way@openai/first").values()).count(None) == 4
    assert values(out, "own.plan_under_way@openai/second") == first

    with pytest.raises(InputError, match="Two rubrics are named 'own'"):
        rubrics_for(Folder(out), ["own"], None)

    bought = len(provider.requests)
    run_judge(out, provider, rubrics=[f"{out}/rubrics/{judged.rubrics[0].version}/own.yaml"])
    assert (values(out, "own.plan_under_way@openai/first"), len(provider.requests)) == (first, bought)


def test_a_rehearsal_does_not_pass_for_the_judge_at_another_endpoint(out, provider, tmp_path):
    run_judge(out, provider, rubrics=own_rubric(tmp_path), reps=1)
    with FakeProvider(policy=by_phrase) as other:
        run_judge(out, other, rubrics=own_rubric(tmp_path), reps=1)
    assert len(other.requests) == 4


def test_a_judge_who_sees_a_tell_guesses_every_condition(out, provider, capsys):
    def guessing(view):
        prompt = view.messages[1]["content"]
        arm = "labels" if re.search(r"I (suggest|estimate).*\)", shown(prompt, "transcript")) else "plain"
        return Action(json.dumps({"condition": {"score": int(re.search(rf"(\d) = {arm}:", prompt)[1])}}))

    provider.policy = guessing
    print_guesses(run_judge(out, provider, guess=True))
    # Wilson's lower limit for 8 of 8 is 8 / (8 + 1.96²).
    assert re.search(r"six_kinds +8 +0 +8 +1 +0.6756 +1 +0.5", capsys.readouterr().out)
    assert rows(out, "SELECT count(*) FROM guesses WHERE guess = condition") == [(8,)]
    assert rows(out, "SELECT metric FROM metric_info WHERE model_labelled") == []
    with pytest.raises(InputError, match="blind: false"):
        run_judge(out, provider, guess=True, rubrics=["label_accuracy"])
    with pytest.raises(InputError, match="matchrep label"):
        judge(out, ["model=human"])
