"""Transcripts from elsewhere, from their files to findings. The intervals are checked against SciPy and statsmodels."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep
from typer.testing import CliRunner

import pipeline
from pipeline.cli.main import build
from pipeline.core import Action, InputError
from pipeline.judging.items import read_items
from pipeline.judging.rubric import load_rubric
from pipeline.judging.sitting import Sitting
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.results.editing import editing
from pipeline.results.outside.compare import compare
from pipeline.results.outside.gathering import ScoreColumns
from pipeline.results.outside.messages import read_conversation
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.schemas import JUDGING
from pipeline.results.store.writing import put_rows
from pipeline.study.exporting import export
from pipeline.study.importing import import_transcripts
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.judging.study import run_judge, shown
from tests.sweeps import everything_in, one, resume

RNG = np.random.default_rng(1)
PRICES = {"calm": RNG.normal(10, 1, 14), "firm": 10 + RNG.exponential(3, 19)}
DEALS = {"calm": np.arange(14) < 11, "firm": np.arange(19) < 6}
RUBRIC = "items: SELECT text FROM transcript\nquestions:\n  - {name: agreed, question: Do they agree}\n"

ASK, ANSWER = {"role": "user", "content": "Weather?"}, {"role": "assistant", "content": "Rain."}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    ASK,
    {
        "role": "assistant",
        "content": "<think>Hm.</think>",
        "tool_calls": [
            {"id": "c1", "type": "function", "function": {"name": "look", "arguments": '{"day":1}'}}
        ],
    },
    {"role": "tool", "tool_call_id": "c1", "content": "wet"},
    ANSWER,
]
ANTHROPIC = {
    "system": [{"type": "text", "text": "Be brief."}],
    "messages": [
        ASK,
        {
            "role": "assistant",
            "content": [
                {"type": "thinking", "thinking": "Hm.", "signature": "x"},
                {"type": "tool_use", "id": "c1", "name": "look", "input": {"day": 1}},
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "wet"}]}
            ],
        },
        {"role": "assistant", "content": [{"type": "text", "text": "Rain."}]},
    ],
}
ATIF = {
    "schema_version": "ATIF-v1.7",
    "agent": {"name": "assistant", "model_name": "small-1"},
    "steps": [
        {"source": "system", "message": "Be brief."},
        {"source": "user", "message": "Weather?"},
        {
            "source": "agent",
            "message": "",
            "reasoning_content": "Hm.",
            "tool_calls": [{"tool_call_id": "c1", "function_name": "look", "arguments": {"day": 1}}],
            "observation": {"results": [{"source_call_id": "c1", "content": "wet"}]},
        },
        {"source": "agent", "message": "Rain."},
    ],
}
SAMPLE = {
    "id": 1,
    "input": "Weather?",
    "attachments": {"a1": "wet"},
    "messages": [
        *OPENAI[:2],
        {
            "role": "assistant",
            "content": [{"type": "reasoning", "reasoning": "Hm."}],
            "tool_calls": [{"id": "c1", "function": "look", "arguments": {"day": 1}}],
        },
        {"role": "tool", "tool_call_id": "c1", "function": "look", "content": "attachment://a1"},
        ANSWER,
    ],
}


def lines(path, rows):
    text = "\n".join(map(json.dumps, rows)).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def imported(paths, out, messages=None, **columns):
    notices = import_transcripts(paths, out, ScoreColumns(**columns, transcripts=True), messages)
    return pipeline.open(out), " ".join(notices)


@pytest.fixture(scope="module")
def talks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("talks")
    rows = [
        {
            "arm": arm,
            "deal": bool(deal),
            "price": price,
            "said": [["Ann <b>", f"Offer {n}."], ["Bo", "Yes." if deal else "No."]],
        }
        for arm in PRICES
        for n, (deal, price) in enumerate(zip(DEALS[arm], PRICES[arm], strict=True))
    ]
    file = lines(folder / "talks.jsonl.gz", rows)
    return imported([file], folder / "out", by="arm", values=["deal", "price"])[0], file


def test_independent_runs_all_count_with_welchs_and_newcombes_intervals(talks):
    results, file = talks
    deal, price = results.sql("FROM contrasts").to_dicts()
    assert (deal["n"], deal["method"], price["method"]) == (33, "Newcombe", "Welch")
    assert (deal["ci_low"], deal["ci_high"]) == pytest.approx(
        confint_proportions_2indep(6, 19, 11, 14, method="newcomb")
    )
    assert deal["p"] == pytest.approx(
        stats.chi2_contingency([[6, 13], [11, 3]], correction=False).pvalue, rel=1e-4
    )
    x, y = PRICES["firm"], PRICES["calm"]
    welch = stats.ttest_ind(x, y, equal_var=False)
    assert (price["t_low"], price["t_high"]) == pytest.approx(tuple(welch.confidence_interval()))
    se, q = price["diff"] / welch.statistic, stats.t.ppf(0.975, welch.df)
    lean = (stats.kstat(x, 3) / 19**2 - stats.kstat(y, 3) / 14**2) / se**3
    assert (price["ci_low"], price["ci_high"]) == pytest.approx(
        (price["t_low"], price["t_high"] + se * lean * (2 * q * q + 1) / 6)
    )
    ratio = results.sql("FROM ratios WHERE metric = 'price'").row(0, named=True)
    df = stats.ttest_ind(x, ratio["ratio"] * y, equal_var=False).df
    for limit in (ratio["t_low"], ratio["t_high"]):
        assert abs(stats.ttest_ind(x, limit * y, equal_var=False).statistic) == pytest.approx(
            stats.t.ppf(0.975, df)
        )
    compared = compare([file], ScoreColumns(by="arm", values=["deal", "price"]))
    assert compared.rows["ci_high"].to_list() == pytest.approx([deal["ci_high"], price["ci_high"]])


def test_it_says_what_it_is_and_shows_each_line_once(talks, tmp_path):
    results, _ = talks
    write_report(results)
    report = results.folder.read_text("report.html")
    assert all(
        words in report for words in ("33 transcripts from talks.jsonl.gz", "Newcombe", "33 runs; p =")
    )
    assert not any(
        words in report
        for words in ("were scripts", "max_tokens", "We ran", "unnamed-model,", "input_tokens")
    )
    viewer, run_id = Viewer(results.folder), one(results, "SELECT min(run_id) FROM runs")
    page = viewer(PageRequest("GET", "/run", {"id": run_id})).body.partition('id="transcript"')[2]
    assert page.count("Offer ") == 1 and "Ann &lt;b&gt;" in page and "matchrep fork" not in page
    assert viewer(PageRequest("GET", "/turn", {"id": run_id, "agent": "Bo", "turn": "0"})).status == 200
    assert export(results.folder.out, tmp_path / "public").needs_trust is None
    assert pipeline.open(tmp_path / "public").sql("FROM contrasts").equals(results.sql("FROM contrasts"))


def test_commands_that_would_execute_it_refuse(talks):
    results, _ = talks
    out, run_id = results.folder.out, one(results, "SELECT min(run_id) FROM runs")
    for command in (
        lambda: resume(out),
        lambda: replay(out),
        lambda: run_in_process(["study=lab", f"out={out}"]),
        lambda: pipeline.fork(out, run_id, at=1, drop=True),
        lambda: pipeline.why(out, run_id, metric="deal"),
    ):
        with pytest.raises(InputError, match="imported transcripts"):
            command()


def test_independent_runs_are_judged_and_each_cell_is_corrected_by_its_own_labels(talks, tmp_path):
    results = imported([talks[1]], tmp_path / "out", by="arm", values=["deal"])[0]
    (tmp_path / "terms.yaml").write_text(RUBRIC)

    def judge(view):
        text = shown(view.messages[1]["content"], "transcript")
        agreed = "Yes." in text or "Offer 1" in text
        return Action(json.dumps({"agreed": {"score": int(agreed), "quote": "Offer" if agreed else None}}))

    with FakeProvider(policy=judge) as provider:
        judged = run_judge(results.folder.out, provider, rubrics=[str(tmp_path / "terms.yaml")])
    assert (judged.status, judged.blinding["terms"].evidence) == (0, "")
    reader, rubric = Reader(results.folder), load_rubric(tmp_path / "terms.yaml")
    sitting = Sitting(reader, rubric, read_items(reader, set(range(33)), rubric))
    assert "20 more passages" in sitting.towards_correction(set())[0]
    results.refresh()
    assert "takes 20 more labelled passages" in one(results, "SELECT note FROM corrected_contrasts")
    rows = results.sql(
        "SELECT v.*, m.value AS truth, m.condition AS arm FROM verdicts v JOIN metrics m USING (run_id) "
        "WHERE metric = 'deal'"
    ).to_dicts()
    labels = [row | {"rater": "ann", "score": row["truth"]} for row in rows if row["seed"] < 20]
    with editing(reader):
        put_rows(
            reader.tables, "labels", pa.Table.from_pylist(labels, JUDGING["labels"]), ["item_id", "question"]
        )
    means, variances = [], []
    for arm in ("firm", "calm"):
        scores = [row["score"] for row in rows if row["arm"] == arm]
        truth, said = np.array(
            [(row["truth"], row["score"]) for row in rows if row["arm"] == arm and row["seed"] < 20]
        ).T
        spreads = [max(np.var(sample, ddof=1), 2 / 11) for sample in (truth, truth - said)]
        means.append(np.mean(scores) + np.mean(truth - said))
        variances.append(spreads[0] / len(scores) + spreads[1] * (1 / 10 - 1 / len(scores)))
    half = stats.t.ppf(0.975, 9 * sum(variances) ** 2 / sum(np.square(variances))) * np.sqrt(sum(variances))
    results.refresh()
    diff = means[0] - means[1]
    found = results.sql("SELECT n, labelled, diff, t_low, t_high FROM corrected_contrasts").row(0)
    assert found == pytest.approx((33, 20, diff, diff - half, diff + half))


def test_pairs_average_their_repeats_however_many_there_are(tmp_path):
    scores = {"old": [[1, 0, 0], [1], [0, 0], [1]], "new": [[1], [1, 0], [1, 1, 0, 1]]}
    rows = [
        {"prompt_name": arm, "task_id": task, "reward": reward, "traj": [ASK, ANSWER]}
        for arm, tasks in scores.items()
        for task, rewards in enumerate(tasks)
        for reward in rewards
    ]
    file = lines(tmp_path / "runs.jsonl", rows)
    results, notices = imported([file], tmp_path / "out", by="prompt_name", pair=["task_id"])
    test = stats.ttest_1samp([2 / 3, -0.5, 0.75], 0).confidence_interval()
    assert results.sql("SELECT n, pending, t_low, t_high FROM contrasts").row(0) == pytest.approx(
        (3, 0, *test)
    )
    assert one(results, "SELECT sum(planned) FROM cells") == len(rows) and "lack some task_id" in notices
    assert "--pair task_id" in imported([file], tmp_path / "unpaired", by="prompt_name")[1]


def test_every_form_gives_the_same_transcript(tmp_path):
    with zipfile.ZipFile(tmp_path / "log.eval", "w") as log:
        log.writestr("header.json", json.dumps({"status": "success", "eval": {"model": "small-1"}}))
        log.writestr("samples/1_epoch_1.json", json.dumps(SAMPLE))
    files = [
        lines(tmp_path / "bare.json", [OPENAI]),
        lines(tmp_path / "messages.jsonl", OPENAI),
        lines(tmp_path / "anthropic.json.gz", [[ANTHROPIC]]),
        lines(tmp_path / "atif.json", [ATIF]),
        tmp_path / "log.eval",
    ]
    for file in files:
        results, _ = imported([file], tmp_path / f"{file.name}-out")
        run = results.run(one(results, "SELECT run_id FROM runs"))
        said = [(event.kind, event.text) for event in run.events if event.kind not in ("spawn", "end")]
        assert said == [
            ("context", "Be brief."),
            ("message", "Weather?"),
            ("reply", 'look({"day":1})'),
            ("tool", "wet"),
            ("reply", "Rain."),
        ], file.name
        assert json.loads(run.calls[0]["reply"])["thinking"] == "Hm."
    together, _ = imported(files[:4], tmp_path / "all", by="file")
    assert one(together, "SELECT count(DISTINCT condition) FROM runs") == 4


@pytest.mark.parametrize(
    "messages",
    [
        [
            {"type": "human", "content": "Weather?", "name": None},
            {"type": "ai", "content": "", "tool_calls": [{"id": "c", "name": "look", "args": {"day": 1}}]},
            {"type": "tool", "content": "wet", "tool_call_id": "c", "observation": "none"},
        ],
        [
            {"from": "Human.", "value": "Weather?"},
            {"from": "function_call", "value": '{"name": "look", "arguments": {"day": 1}}'},
            {"from": "observation", "value": "wet"},
        ],
        [
            {"role": "user", "content": [{"text": "Weather?"}]},
            {"type": "function_call", "call_id": "c", "id": "fc", "name": "look", "arguments": '{"day":1}'},
            {"type": "function_call_output", "call_id": "c", "output": "wet"},
        ],
    ],
)
def test_other_libraries_messages_keep_their_speakers(messages):
    asked, called, answered = read_conversation(messages)
    assert (asked.role, asked.text, answered.role, answered.text) == ("user", "Weather?", "tool", "wet")
    (call,) = called.calls
    assert (called.role, called.name, call.name, call.arguments) == ("assistant", "", "look", '{"day":1}')
    assert call.id == answered.call


def test_speakers_nested_fields_and_late_system_prompts(tmp_path):
    talk = [{"speaker": name, "role": "buyer", "text": "Hi."} for name in ("Ann", "Bo")]
    talk.insert(1, {"role": "system", "content": "Be rude."})
    rows = [{"id": n, "messages": talk, "info": {"reward": n}} for n in range(2)]
    files = [lines(tmp_path / f"{name}.jsonl", rows) for name in ("old", "new")]
    results, notices = imported(files, tmp_path / "out", values=["info.reward"])
    assert "--pair id" in notices and results.sql("SELECT mean FROM estimates").rows() == [(0.5,)] * 2
    kinds = results.sql(
        "SELECT DISTINCT agent, kind FROM events WHERE kind IN ('reply', 'context', 'message')"
    )
    assert sorted(kinds.rows()) == [("Ann", "reply"), ("Bo", "context"), ("Bo", "reply")]
    imported(files, tmp_path / "again")
    with pytest.raises(InputError, match="Import their files together"):
        pipeline.open(tmp_path / "out", tmp_path / "again", pool=True).sql("FROM runs")


def test_bad_files_are_named_and_leave_nothing_and_keys_stay_out(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.files.common.MAX_BYTES", 10_000)
    (tmp_path / "cut.jsonl.gz").write_bytes(gzip.compress(b"[1]" * 99)[:-9])
    for file, words in [
        (lines(tmp_path / "none.jsonl", [{"text": "Hi."}] * 2), "no field holds"),
        (lines(tmp_path / "two.jsonl", [{"a": [ASK], "b": [ASK]}] * 2), "several fields"),
        (
            lines(tmp_path / "odd.jsonl", [{"messages": [ANSWER]}, {"messages": [ASK, 7]}]),
            "line 2: in 'messages', message 2",
        ),
        (lines(tmp_path / "mute.jsonl", [{"messages": [ASK]}] * 2), "holds a reply"),
        (lines(tmp_path / "big.jsonl.gz", [OPENAI] * 99), "unpacks to over"),
        (tmp_path / "cut.jsonl.gz", "Cannot read"),
    ]:
        with pytest.raises(InputError, match=words):
            imported([file], tmp_path / "out")
    assert not (tmp_path / "out").exists()
    monkeypatch.setenv("THEIR_API_KEY", key := "planted-5Qx7Lm2Zr9Tv4Kb8")
    told = [{"role": role, "content": f"Use {key}."} for role in ("user", "assistant")]
    imported(
        [lines(tmp_path / "key.json", [{"messages": told, "question": key}])],
        tmp_path / "out",
        pair=["question"],
    )
    assert key not in everything_in(tmp_path / "out")
    with pytest.raises(InputError, match="new or empty"):
        imported([tmp_path / "key.json"], tmp_path / "out")


def test_a_condition_is_no_items_question_and_the_report_counts_items_without_a_pair(tmp_path):
    rows = [
        {"prompt": prompt, "task_id": f"t{task}", "reward": task % 2, "messages": [ASK, ANSWER]}
        for prompt, tasks in (("old", 4), ("new", 3))
        for task in range(tasks)
    ]
    file, out = tmp_path / "runs.json", tmp_path / "out"
    file.write_text(json.dumps(rows))
    options = ["--by", "prompt", "--pair", "task_id", "--value", "reward"]
    assert (
        CliRunner().invoke(build("import"), ["import", str(file), "--out", str(out), *options]).exit_code == 0
    )
    with pipeline.open(out) as results:
        assert json.loads(one(results, "SELECT data FROM items WHERE item = 't0'")) == {"task_id": "t0"}
        assert "Some condition lacks 1 of them" in Path(write_report(results)).read_text()
