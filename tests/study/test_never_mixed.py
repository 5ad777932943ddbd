"""A folder's runs all come from code that does the same, and from files that are whole."""

import shutil
import subprocess
import sys
import zipfile

import pytest

import pipeline
from pipeline.core.errors import InputError
from pipeline.study.status import describe_folder
from pipeline.testing.provider import FakeProvider
from tests.projects import edit, in_the_tool, project
from tests.sweeps import one, paid, resume, rows, tally

PROMPT = ("You are p{slot}.", "You play p{slot}.")
DOCSTRING = ("Add to the total.", "Add as much as you can.")
SCORING = ("value=self.total *", "value=2 * self.total *")
POLICY = ("% 7 +", "% 7 + 1 +")


@pytest.mark.parametrize("model", ["scripted", "paid"])
@pytest.mark.parametrize(
    ("change", "shown"), [(PROMPT, "You play p0"), (DOCSTRING, "tool"), (SCORING, "None, total")]
)
def test_edited_code_is_refused_with_its_first_difference(tmp_path, model, change, shown):
    code, out = project(tmp_path / "code"), tmp_path / "out"
    with FakeProvider() as provider:
        study = paid(provider) if model == "paid" else []
        before, bought = rows(tally(out, *study, "reps=1", config_dir=code)), len(provider.requests)
        edit(code, change)
        for attempt in (
            lambda: tally(out, *study, "reps=2", config_dir=code),
            lambda: tally(out, *study, "reps=1", "allow_warnings=true", config_dir=code),
            lambda: resume(out, "reps=2"),
        ):
            with pytest.raises(InputError, match=rf"(?s)tally_game/__init__.py.*{shown}.*env/source.zip"):
                attempt()
        assert (rows(pipeline.open(out)), len(provider.requests)) == (before, bought)
        zipfile.ZipFile(out / "env/source.zip").extractall(code)
        assert one(resume(out, "reps=2"), "SELECT n FROM contrasts") == 2


def test_an_edited_scripted_policy_is_refused_too(tmp_path):
    code = project(tmp_path / "code")
    tally(tmp_path / "out", config_dir=code)
    edit(code, POLICY)
    with pytest.raises(InputError, match="amount"):
        tally(tmp_path / "out", "reps=4", config_dir=code)


def test_an_edit_that_alters_one_run_of_many_is_found(tmp_path):
    code = project(tmp_path / "code")
    tally(tmp_path / "out", "reps=30", config_dir=code)
    edit(code, ("value=self.total *", "value=(self.world.draws.seed == 17) + self.total *"))
    with pytest.raises(InputError, match="seed=17"):
        resume(tmp_path / "out")


def test_an_edit_with_no_effect_is_told_and_both_versions_are_kept_without_keys(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setenv("SEARCH_TOKEN", "tok-0123456789")
    code, out = project(tmp_path / "code"), tmp_path / "out"
    tally(out, config_dir=code)
    edit(code, ("import os", "import os  # tok-0123456789"))
    assert tally(out, "reps=4", config_dir=code).exit_status == 0
    assert (
        "changed in tally_game/__init__.py. That alters none of the 6 stored runs" in capsys.readouterr().err
    )
    kept = {
        f.name: zipfile.ZipFile(f).read("tally_game/__init__.py") for f in (out / "env").glob("source*.zip")
    }
    assert len(kept) == 2
    assert b"import os  # [redacted]" in kept["source.zip"]
    resume(out)
    assert "has changed" not in capsys.readouterr().err


def test_a_prompt_in_a_module_beside_the_package_is_part_of_the_source(tmp_path):
    uses = [("import os", "import os\nfrom wording import GREETING"), ('f"You are p{slot}.', 'f"{GREETING}')]
    code = project(tmp_path / "code", *uses)
    (code / "wording.py").write_text("GREETING = 'Hello.'")
    tally(tmp_path / "out", config_dir=code)
    (code / "wording.py").write_text("GREETING = 'Good morning.'")
    with pytest.raises(InputError, match=r"(?s)wording.py.*Good morning"):
        resume(tmp_path / "out")


def test_projects_with_the_same_package_and_helper_names_each_run_their_own_code(tmp_path):
    uses = [
        ("import os", "import os\nfrom scale import SCALE"),
        ("self.total * self.settings.value", "SCALE + OWN"),
    ]
    for name, scale, own in (("a", 10, 1), ("b", 20, 2)):
        code = project(tmp_path / name, *uses, ("def scripted", f"OWN = {own}\ndef scripted"))
        (code / "scale.py").write_text(f"SCALE = {scale}")
    totals = [
        one(
            tally(tmp_path / f"out{i}", "reps=1", config_dir=tmp_path / name),
            "SELECT max(value) FROM metrics",
        )
        for i, name in enumerate("aba")
    ]
    assert totals == [11, 22, 11]


@pytest.mark.parametrize("first", ["condition=calm,hasty,tried", "condition=tried"])
def test_a_condition_that_was_tried_and_deleted_stays_in_the_folder_and_blocks_nothing(tmp_path, first):
    tally(tmp_path, first, "conditions.tried.text=Guess.", "reps=2")
    with pytest.raises(InputError, match=r"env\.agents: 2 → 3"):
        tally(tmp_path, "env.agents=3")
    counts = tally(tmp_path).sql("SELECT condition, count(*) FROM runs GROUP BY 1").rows()
    assert dict(counts) == {"calm": 3, "hasty": 3, "tried": 2}


def test_a_deleted_model_preset_blocks_nothing(tmp_path):
    code = project(tmp_path / "code")
    (code / "conf/model").mkdir()
    (code / "conf/model/scripted-mine.yaml").write_text("id: scripted-adder")
    tally(tmp_path / "out", "model=scripted-adder,scripted-mine", "reps=1", config_dir=code)
    shutil.rmtree(code / "conf/model")
    assert one(tally(tmp_path / "out", "reps=2", config_dir=code), "SELECT count(*) FROM runs") == 6


@pytest.mark.parametrize(
    ("table", "kept"), [("runs", 0.5), ("calls", 0.99), ("events", 0), ("metrics", 0.5), ("effects", None)]
)
def test_a_cut_or_lost_file_is_rebuilt_from_the_journal_for_free(tmp_path, table, kept):
    with FakeProvider() as provider:
        whole, bought = rows(tally(tmp_path, *paid(provider), "clock=wall", "reps=1")), len(provider.requests)
        file = next((tmp_path / table).rglob("*.parquet"))
        content = file.read_bytes()
        if kept is None:
            file.unlink()
        else:
            file.write_bytes(content[: int(len(content) * kept)])
            assert file.name in "".join(describe_folder(str(tmp_path)))
        assert rows(resume(tmp_path)) == whole
        assert len(provider.requests) == bought
        assert one(pipeline.open(tmp_path), f"SELECT count(DISTINCT run_id) FROM {table}") == 2


def test_a_folder_copied_without_its_write_ahead_log_says_which_file_is_missing(tmp_path):
    def copy(view):
        if len(provider.requests) > 12 and not (tmp_path / "copy").exists():
            shutil.copytree(tmp_path / "out", tmp_path / "copy", ignore=shutil.ignore_patterns("*-wal", ".*"))
        return pipeline.core.call("add", amount=1)

    with FakeProvider(policy=copy) as provider:
        tally(tmp_path / "out", *paid(provider))
        with pytest.raises(InputError, match=r"journal\.sqlite-wal: copy both"):
            resume(tmp_path / "copy")


def test_a_changed_data_file_is_refused_although_the_folder_allows_warnings(tmp_path):
    weight, out = tmp_path / "weight.txt", tmp_path / "out"
    code = project(
        tmp_path / "code", ("self.settings.value", f"len(__import__('pathlib').Path('{weight}').read_text())")
    )
    weight.write_text("1")
    tally(out, "allow_warnings=true", config_dir=code)
    weight.write_text("1000")
    with pytest.raises(InputError, match="A file or library that the environment uses has changed"):
        resume(out, "reps=4")
    assert "not_repeatable" in resume(out, "reps=4", "allow_warnings=true").sql("FROM warnings")["kind"]


def test_a_study_that_never_repeated_is_not_locked_by_an_edit(tmp_path, capsys):
    code = project(tmp_path / "code", ("self.settings.value", "__import__('random').random()"))
    tally(tmp_path / "out", "allow_warnings=true", config_dir=code)
    (code / "tally_game/plot.py").write_text("# To do.")
    assert resume(tmp_path / "out", "reps=4").exit_status == 0
    assert "nothing shows whether that alters them" in capsys.readouterr().err


@pytest.mark.parametrize("fault", ["os._exit(7)", "__import__('time').sleep(9999)"])
def test_an_edit_that_crashes_or_blocks_is_refused_and_the_driver_lives(tmp_path, fault):
    code = project(tmp_path / "code")
    tally(tmp_path / "out", "reps=1", config_dir=code)
    edit(code, in_the_tool(fault))
    with pytest.raises(InputError, match="exits, crashes, or blocks"):
        resume(tmp_path / "out", "cluster.stall_s=0.5")


def test_a_package_that_was_imported_before_an_edit_is_loaded_anew(tmp_path):
    code = project(tmp_path / "code")
    notebook = """
import pipeline, tally_game, pathlib
file = pathlib.Path(tally_game.__file__)
file.write_text(file.read_text().replace("You are p", "You now play p").replace("class Tally(", "class Count("))
from pipeline.testing import run_in_process
results = run_in_process(["study=tally", "env.target=tally_game:Count", "reps=1"], ".")
print(results.sql("SELECT string_agg(payload) FROM events").item())
"""
    done = subprocess.run([sys.executable, "-B", "-c", notebook], cwd=code, capture_output=True, text=True)
    assert "You now play p0" in done.stdout, done.stderr


def test_a_deleted_baseline_blocks_nothing(tmp_path):
    tried = ("baselines = {", "baselines = {'scripted-tried': scripted, ")
    code = project(tmp_path / "code", tried)
    tally(tmp_path / "out", "model=scripted-adder,scripted-tried", "reps=1", config_dir=code)
    edit(code, tried[::-1])
    assert one(tally(tmp_path / "out", "reps=2", config_dir=code), "SELECT count(*) FROM runs") == 6


def test_a_cut_file_is_rebuilt_by_a_narrower_command_and_before_a_look(tmp_path):
    study = [
        "reps=14",
        "stopping.looks=[10,14]",
        "stopping.metric=total",
        "conditions.hasty.text=Be careful.",
    ]
    whole = rows(tally(tmp_path, *study))
    next((tmp_path / "metrics").rglob("*.parquet")).write_bytes(b"PAR1")
    assert rows(resume(tmp_path)) == whole
    whole = rows(tally(tmp_path / "plain", "reps=4"))
    next((tmp_path / "plain/events").rglob("*.parquet")).write_bytes(b"PAR1")
    assert rows(tally(tmp_path / "plain", "reps=2")) == whole


def test_a_secret_that_is_a_plain_word_changes_no_request(tmp_path, monkeypatch):
    monkeypatch.setenv("POSTGRES_PASSWORD", "password")
    refusing = in_the_tool("raise __import__('pipeline').core.ToolError('Wrong password.')")
    results = tally(tmp_path / "out", "reps=1", config_dir=project(tmp_path / "code", refusing))
    assert one(results, "SELECT min(payload ->> 'output') FROM events") == "Error: Wrong password."
