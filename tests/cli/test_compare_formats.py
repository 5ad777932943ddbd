import json
import zipfile

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from pipeline.cli.main import build
from pipeline.core.errors import InputError
from tests.reference import lengthened_p


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, content in files.items():
            if isinstance(content, list):
                content = "\n".join(map(json.dumps, content))
            if content is not None:
                (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        arguments = ["compare", *files, *options, "--format", "json"]
        done = CliRunner().invoke(build("compare"), arguments, catch_exceptions=False)
        return json.loads(done.stdout), done.stderr

    return run


def summary(rows):
    return sorted(
        (row["metric"], row["baseline"], row["level"], row["n"], round(row["diff"], 6)) for row in rows
    )


def log(model, *grades, order="xyz"):
    samples = [
        {
            "id": n,
            "epoch": epoch,
            "input": f"{order[n]}?",
            "target": "yes",
            "scores": {"match": {"value": grade}},
        }
        for n, epochs in enumerate(grades)
        for epoch, grade in enumerate(epochs, 1)
    ]
    return {"status": "success", "eval": {"model": model}, "samples": samples}


def archive(path, log, *, zstandard):
    members = {f"samples/{s['id']}_epoch_{s['epoch']}.json": s for s in log["samples"]}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_STORED if zstandard else zipfile.ZIP_DEFLATED) as file:
        for name, content in (members | {"header.json": {"status": "success", "eval": log["eval"]}}).items():
            data = json.dumps(content).encode()
            if zstandard:
                file.writestr(
                    name, b"".join(pa.compress(part, "zstd", asbytes=True) for part in (data[:9], data[9:]))
                )
                file.getinfo(name).compress_type, file.getinfo(name).file_size = 93, len(data)
            else:
                file.writestr(name, data)


@pytest.mark.parametrize("form", ["json", "deflate", "zstandard"])
def test_the_epochs_of_an_inspect_log_are_averaged_within_an_item(compare, tmp_path, form):
    new = log("large", "CC", "CP", "CI")
    archive(tmp_path / "b.eval", new, zstandard=form == "zstandard")
    [row], _ = compare(
        {"a.json": log("small", "IN", "CI", "IC")} | ({"b.json": new} if form == "json" else {"b.eval": None})
    )
    assert (row["baseline"], row["level"], row["n"]) == ("small", "large", 3)
    assert row["p"] == pytest.approx(lengthened_p([1, 0.25, 0]))


def test_a_sample_without_a_score_is_missing_and_not_wrong(compare):
    broken = log("m", "C", "C", "C") | {"status": "error"}
    broken["samples"][2]["scores"] = None
    rows, notices = compare({"a.json": log("m", "I", "C", "C"), "b.json": broken})
    assert summary(rows) == [("match", "a", "b", 2, 0.5)]
    assert "status is 'error'" in notices
    assert "1 of 3 samples have no score" in notices


def test_one_id_for_two_questions_is_refused_and_a_rewording_is_reported(compare):
    files = {"a.json": log("a", "C", "I", "I"), "b.json": log("b", "I", "I", "C", order="zyx")}
    with pytest.raises(InputError, match=r"Item 0 is not one question.*--pair question"):
        compare(files)
    assert compare(files, "--pair", "question")[0][0]["diff"] == 0
    assert "wording differs" in compare(files | {"b.json": log("b", "C", "C", "C", order="XYZ")})[1]


def harness(strict, loose, first=0):
    return [
        {"doc_id": n, "doc": {"q": first + n}, "target": first + n, "resps": [], "filter": name}
        | {"metrics": ["exact_match", "bleu"], "exact_match": score, "bleu": ["a", "b"]}
        for name, scores in (("strict", strict), ("loose", loose))
        for n, score in enumerate(scores)
    ]


def test_each_filter_of_lm_eval_is_a_metric_of_its_own(compare):
    files = {"a.jsonl": harness([0, 0, 0, 1], [1, 1, 0, 1]), "b.jsonl": harness([1, 1, 0, 1], [1, 0, 0, 1])}
    rows, notices = compare(files)
    expected = [("exact_match,loose", "a", "b", 4, -0.25), ("exact_match,strict", "a", "b", 4, 0.5)]
    assert summary(rows) == summary(compare(files, "--value", "exact_match")[0]) == expected
    assert "bleu,strict" in notices
    assert "Averaged" not in notices
    with pytest.raises(InputError, match="not one question"):
        compare(files | {"b.jsonl": harness([1], [1], first=50)})


@pytest.mark.parametrize("name", ["results.json", "results.jsonl"])
def test_promptfoo_s_repeats_are_one_item_and_its_errors_are_missing(compare, name):
    outcomes = {"terse": [0, 0, 1, 0, 1, 1], "kind": [1, 1, 1, 0, None, None]}
    results = [
        {"provider": {"id": "echo"}, "prompt": {"label": prompt}, "promptIdx": index, "testIdx": n}
        | {"vars": {"word": n // 2}, "success": bool(score), "score": (score or 0) / 2, "namedScores": {}}
        | {"failureReason": 2 if score is None else 1 - score}
        for index, (prompt, scores) in enumerate(outcomes.items())
        for n, score in enumerate(scores)
    ][::-1]
    rows, notices = compare({name: results if name.endswith("l") else {"results": {"results": results}}})
    assert summary(rows) == [("score", "terse", "kind", 2, 0.25), ("success", "terse", "kind", 2, 0.5)]
    assert "2 of 12 results are errors" in notices


def test_a_file_for_each_system_is_paired_by_id_under_any_name(compare):
    files = {
        "t=0,[старый].csv": "id,score\na,1\nb,4\n",
        "t=1.jsonl": [{"ID": "b", "Score": 7}, {"ID": "a", "Score": 2}],
    }
    assert summary(compare(files)[0]) == [("score", "t=0,[старый]", "t=1", 2, 2)]
    assert summary(compare(files, "--baseline", "t=1")[0])[0][-1] == -2


@pytest.mark.parametrize(
    "text",
    [
        "item,old,new,remark\n1,1,2,easy\n2,4,7,hard\n3,0,2,\n",
        "nr,old,new\n1,1,2\n2,4,7\n3,0,2\n",
        "old;new\n1,0;2\n4,0;7\n0,0;2\n",
    ],
)
def test_wide_takes_each_column_of_numbers_as_a_system(compare, text):
    assert summary(compare({"a.csv": text}, "--wide")[0]) == [("score", "old", "new", 3, 2)]


def test_wrapped_rows_under_usual_names_need_no_option(compare):
    rows = [{"item": n % 2, "system": "ab"[n // 2], "score": score} for n, score in enumerate([1, 4, 2, 7])]
    assert summary(compare({"a.json": {"run": 1, "scores": rows}})[0]) == [("score", "a", "b", 2, 2)]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.json": log("a", "C")}, [], "one system"),
        ({"a.csv": "item,old,new\n1,1,0\n"}, [], "--wide"),
        ({"a.csv": "item,old,new\n1,1,0\n2,1,oops\n"}, ["--wide"], "line 3: 'oops'"),
        ({"a.json": {"eval": {"model": "m"}, "samples": [{"id": 1, "scores": {}}]}}, [], "inspect score"),
        ({"a.json": {"results": {}, "n-shot": {}}}, [], "--log_samples"),
        ({"a.csv": "item,old,new\n1,1,0\nMean,1,0\n"}, ["--wide"], "line 3, is a row of totals"),
        ({"a.eval": "no archive"}, [], "Cannot read a.eval"),
        ({"a.json": log("a", "C", "C", "X"), "b.json": log("b", "C")}, [], "'X' in 'match'"),
        ({"a.csv": "id,f1\n1,1\n", "b.csv": "id,acc\n1,1\n"}, [], "No column of scores is in every file"),
    ],
)
def test_files_that_cannot_be_compared_say_what_to_do(compare, files, options, message):
    with pytest.raises(InputError, match=message):
        compare(files, *options)


def grid(header, row, outer, inner):
    """The new system is right throughout, and the old one where the inner number is even."""
    return f"{header},model,correct\n" + "".join(
        f"{row.format(outer=a, inner=b, model=model)},{model},{int(model == 'new' or b % 2 == 0)}\n"
        for a in outer
        for b in range(inner)
        for model in ("old", "new")
    )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("seed,prompt", "{outer},Sum {inner}"),
        ("seed,input", "{outer},Sum {inner}"),
        ("seed,prompt", "{inner},Be brief"),
        ("id,run,response", "{inner},run{outer},text {outer}"),
        ("id,said", "{inner},{model} says {outer}"),
    ],
)
def test_repeats_of_a_question_are_one_item(compare, header, row):
    rows, _ = compare({"a.csv": grid(header, row, range(3), 8)})
    assert summary(rows) == [("correct", "old", "new", 8, 0.5)]


def test_an_inferred_key_that_stands_for_several_questions_is_refused(compare):
    files = {"a.csv": grid("area,id", "{outer},{inner}", ["law", "art", "law"], 4)}
    with pytest.raises(InputError, match=r"differ in 'area'.*--pair id --pair area"):
        compare(files)
    assert compare(files, "--pair", "id", "--pair", "area")[0][0]["n"] == 8
    assert compare(files, "--pair", "id")[0][0]["n"] == 4
    with pytest.raises(InputError, match="differ in 'area'"):
        compare(dict.fromkeys(["a.csv", "b.csv"], "area,id,score\nlaw,1,0\nart,1,1\n"))
    with pytest.raises(InputError, match="differ in 'area'"):
        compare({"a.csv": "area,id,old,new\nlaw,1,0,1\nart,1,1,1\n"}, "--wide")
    with pytest.raises(InputError, match=r"'area' is 'law' in several rows.*--pair"):
        compare({"a.csv": "area,old,new\nlaw,0,1\nart,1,1\nlaw,0,0\n"}, "--wide")


@pytest.mark.parametrize(("row", "n"), [("score,2,4", 4), ("prompt,,", 3)])
def test_a_cell_that_reads_like_a_column_s_name_is_not_the_header(compare, row, n):
    rows, _ = compare({"a.csv": f"skill,old,new\nsums,1,3\n{row}\nverse,0,1\nmaps,4,7\n"}, "--wide")
    assert summary(rows) == [("score", "old", "new", n, 2)]


@pytest.mark.parametrize(("last", "noticed"), [("3,2,1\n", False), ("3,2,\n", True), ("", True)])
def test_an_item_that_lacks_an_epoch_is_reported(compare, last, noticed):
    most = "id,epoch,score\n1,1,0\n1,2,1\n2,1,1\n2,2,1\n3,1,0\n"
    _, notices = compare({"a.csv": most + last, "b.csv": "id,score\n1,1\n2,0\n3,1\n"})
    assert ("missing in some repeats of 1 " in notices) == noticed


def test_quoted_cells_after_a_tab_and_a_space_are_read(compare):
    text = 'id\tmodel\tscore\n1\t "a"\t "1"\n1\t "b"\t "3"\n'
    assert summary(compare({"a.tsv": text})[0]) == [("score", "a", "b", 1, 2)]
