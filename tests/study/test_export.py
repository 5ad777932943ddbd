import json
import re
import shutil

import pytest
import yaml

import pipeline
from pipeline.core import Action, InputError
from pipeline.report.page.html import write_report
from pipeline.report.viewer.app import Viewer
from pipeline.results.store.folder import Folder
from pipeline.runtime.cluster.backend import in_process
from pipeline.study.exporting import export
from pipeline.study.forking import Edit, fork
from pipeline.study.key_search import refuse_keys
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.projects import project
from tests.study.walk import dice, walk, walk_file
from tests.sweeps import everything_in, matchrep, one, paid, resume, tally

KEY = "sk-test-0123456789abcdef"


def test_an_export_holds_nothing_private_and_works_without_its_source(tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_KEY", KEY)
    (home := tmp_path / "home").mkdir()
    file, public = walk_file(home, {"calm": "", "fast": "Hurry."}), tmp_path / "public"
    with dice(api_key=KEY) as provider:
        provider.script("garbage")
        settings = [
            "reps=3",
            "model.api_key_env=LAB_KEY",
            "model.retries=0",
            f"journal.path={home / 'j.sqlite'}",
        ]
        results = walk(file, provider, home / "out", *settings)
        contrasts = results.sql("FROM contrasts")
        made = export(home / "out", public, licence="CC-BY-4.0")
        shutil.rmtree(home)
        contents = everything_in(public)
        for private in (KEY, str(tmp_path), f":{provider.port}", "127.0.0.1/v1"):
            assert private not in contents
        assert (made.runs, made.notes) == (
            6,
            [f"A key, a local path or a private address has been replaced in {file.name}."],
        )
        assert pipeline.open(public).sql("FROM contrasts").equals(contrasts)
        assert len(Viewer(Folder(public)).catalog.snapshot(None).runs) == 6

        card = yaml.safe_load((public / "README.md").read_text().split("---")[1])
        assert card["license"] == "cc-by-4.0"
        assert all(list(public.glob(config["data_files"])) for config in card["configs"])
        assert "duckdb==" in (public / "packages.txt").read_text()

        refused, replayed = matchrep("replay", public), matchrep("replay", public, "--trust")
        assert (refused.returncode, "--trust" in refused.stderr) == (2, True)
        assert replayed.stdout == "All 5 runs replay identically.\n"
        run_id = one(pipeline.open(public), "SELECT min(run_id) FROM runs WHERE status = 'complete'")
        settings = ["reps=2", "budget.usd=1", f"out={tmp_path / 'fork'}"]
        with pytest.raises(InputError, match="was not exported"):
            fork(public, run_id, Edit(4), settings, launcher=in_process, trust=True)
        forked = fork(
            public, run_id, Edit(4), [*settings, *provider.overrides], launcher=in_process, trust=True
        )
    assert one(forked, "SELECT n FROM contrasts") == 2
    with pytest.raises(InputError, match="is an export"):
        resume(public)
    with pytest.raises(InputError, match="new or empty"):
        export(tmp_path / "fork", public)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    tally(folder / "out", "reps=2")
    export(folder / "out", folder / "public")
    return folder / "public"


def test_a_folders_sql_touches_nothing_outside_it(exported, tmp_path):
    public, secret = shutil.copytree(exported, tmp_path / "public"), tmp_path / "secret.csv"
    secret.write_text("word\nswordfish\n")
    (public / "link.csv").symlink_to(secret)
    views = {
        "plain": "FROM runs",
        "whole_file": f"FROM read_text('{secret}')",
        "by_name": f"FROM '{secret}'",
        "linked": f"FROM '{public}/link.csv'",
    }
    (public / "env/views.sql").write_text(
        "".join(f"CREATE VIEW {name} AS {sql};" for name, sql in views.items())
    )
    queries = [f"FROM '{secret}'", f"COPY (SELECT 1) TO '{tmp_path}/written.csv'"]
    figures = [{"name": f"f{n}", "title": "F", "kind": "table", "sql": sql} for n, sql in enumerate(queries)]
    (public / "env/report.yaml").write_text(json.dumps({"figures": figures}))
    assert one(pipeline.open(public), f"FROM '{secret}'") == "swordfish"
    assert one(pipeline.open(public), "SELECT count(*) FROM plain") == 4
    for name in ("whole_file", "by_name", "linked"):
        with pytest.raises(InputError, match="--trust"):
            pipeline.open(public).sql(f"FROM {name}")
    write_report(pipeline.open(public))
    assert "swordfish" not in (public / "report.html").read_text()
    assert not (tmp_path / "written.csv").exists()
    assert one(pipeline.open(public, trust=True), "FROM by_name") == "swordfish"


@pytest.mark.parametrize("place", ["{public}", ".", "/proc/self/cwd"])
def test_code_inside_a_folder_does_not_run_even_if_it_is_not_marked_as_an_export(
    exported, tmp_path, monkeypatch, place
):
    public = shutil.copytree(exported, tmp_path / "public")
    monkeypatch.chdir(public)
    (public / "planted.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (public / "metrics.sql").write_text(f"COPY (SELECT 1) TO '{tmp_path}/ran'")
    manifest = json.loads((public / "manifest.json").read_text().replace("tally_game:", "planted:"))
    manifest["exported"], manifest["history"][0]["code_dir"] = False, place.format(public=public)
    (public / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="--trust"):
        replay(public)
    assert one(pipeline.open(public), "SELECT count(*) FROM metrics") == 4
    assert not (tmp_path / "ran").exists()


def test_a_checkpoints_path_and_a_failed_connections_address_are_not_exported(tmp_path):
    settings = [
        "model=hosted_vllm//mnt/alice/ckpt/m1",
        "model.retries=0",
        "env.turn_limit=1",
        "condition=calm",
    ]
    with FakeProvider() as provider:
        tally(tmp_path / "out", *paid(provider), *settings, "reps=1")
    assert "127.0.0.1" in one(resume(tmp_path / "out", "reps=2"), "SELECT max(error) FROM runs")
    export(tmp_path / "out", tmp_path / "public")
    contents = everything_in(tmp_path / "public")
    assert ("alice" in contents, "'127.0.0.1'" in contents, "LOCAL/m1" in contents) == (False, False, True)
    assert replay(tmp_path / "public", trust=True) == []


def test_outdated_scores_are_not_exported(tmp_path):
    code, out = project(tmp_path / "code"), tmp_path / "out"
    total = one(tally(out, "reps=1", config_dir=code), "SELECT sum(value) FROM metrics")
    scoring = code / "tally_game/metrics.sql"
    scoring.write_text(f"SELECT * REPLACE (-value AS value) FROM (\n{scoring.read_text()}\n)")
    with pytest.raises(InputError, match="stored scores are outdated"):
        export(out, tmp_path / "public")
    resume(out)
    export(out, tmp_path / "public")
    assert one(pipeline.open(tmp_path / "public"), "SELECT sum(value) FROM metrics") == -total


def test_an_export_refuses_what_looks_like_a_key_until_told_that_it_is_none(tmp_path):
    stray = "gsk_" + "a1B2c3D4" * 5
    file = walk_file(tmp_path, {"only": ""})
    with dice() as provider:
        walk(file, provider, tmp_path / "clean", "reps=1")
        provider.policy = lambda view: Action(f"Use\n{stray}")
        walk(file, provider, tmp_path / "said", "reps=1")
        file.write_text(f"{file.read_text()}\nOLD = 'AKIA{'Q7' * 8}'\n")
        provider.policy = lambda view: Action("1")
        walk(file, provider, tmp_path / "coded", "reps=1")
    assert export(tmp_path / "clean", tmp_path / "first").runs == 1
    for name, place in (("said", "the column .* of calls"), ("coded", file.name)):
        with pytest.raises(InputError, match=f"Nothing was exported: {place} holds") as refusal:
            export(tmp_path / name, tmp_path / "public")
        assert (stray in str(refusal.value), (tmp_path / "public").exists()) == (False, False)
    assert export(tmp_path / "said", tmp_path / "public", not_keys=["gsk_a1B2"]).runs == 1


@pytest.mark.parametrize("before", ["\x1b[32m", r"\u001b[1;32m", r"\\uff1a", "Bearer%20", r"\x00"])
def test_a_key_is_found_straight_after_an_escape(tmp_path, before):
    (tmp_path / "note.txt").write_text(before + "gsk_" + "a1B2c3D4" * 5)
    with pytest.raises(InputError, match="gsk_a1B2"):
        refuse_keys(Folder(tmp_path), ())


def test_an_export_holds_only_the_items_that_ran_and_still_replays(tmp_path):
    file = tmp_path / "items.csv"
    file.write_text("question,answer\n" + "".join(f"Riddle {n:03} in full?,{n}\n" for n in range(40)))
    results = run_in_process(["study=qa", f"items={file}", "seed=1,5,6", f"out={tmp_path / 'out'}"])
    export(tmp_path / "out", tmp_path / "public")
    assert len(set(re.findall(r"Riddle \d+", everything_in(tmp_path / "public")))) == 3
    assert pipeline.open(tmp_path / "public").sql("FROM contrasts").equals(results.sql("FROM contrasts"))
    assert replay(tmp_path / "public") == []
