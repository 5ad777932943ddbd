"""Open-ended work: files in, files out, and the user's own check in the real sandbox."""

import shutil
from base64 import b64encode
from pathlib import Path

import pytest

import pipeline
from pipeline import sandbox
from pipeline.core import InputError, call
from pipeline.core.records import CodeRequest
from pipeline.envs.swarm import Swarm
from pipeline.envs.swarm.scripted import solver
from pipeline.results.store.folder import Folder
from pipeline.sandbox.commands import program_for, succeeded
from pipeline.solver import solving
from pipeline.solver.printing import print_solution
from pipeline.solver.projects import read_project, write_files
from pipeline.solver.trial import try_check
from pipeline.study.replay import replay
from pipeline.testing import run_in_process, simulate

pytestmark = pytest.mark.skipif(sandbox.problem() is not None, reason="needs bubblewrap")

EXAMPLE = Path(__file__).parents[2] / "examples" / "repair"
CHECK = "python repair/check_dates.py"


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLE, tmp_path / "repair")
    monkeypatch.chdir(tmp_path)


def solve(*overrides, files=("repair",), check=CHECK, **options):
    given = ["model=scripted-solver", *overrides]
    return solving.solve(
        "Make the check pass.", given, run=run_in_process, files=files, check=check, **options
    )


def test_a_scripted_solve_repairs_a_program_over_a_hundred_steps_and_a_hand_over(capsys):
    broken = Path("repair/dates.py").read_text()
    solution = solve("env.context_tokens=10000")
    (answer,) = solution.answers
    assert (answer.verified, answer.changed, answer.evidence[0].verifier) == (
        True,
        ("repair/dates.py",),
        "check",
    )
    assert Path(answer.files, "repair/dates.py").read_text() == broken.replace("// 7", "% 7")
    assert Path("repair/dates.py").read_text() == broken
    with pipeline.open(solution.out) as results:
        counts = dict(results.sql("SELECT kind, count(*) FROM events GROUP BY kind").rows())
    assert counts["tool"] > 100 and counts["memo"] >= 1 and counts["spawn"] == 1
    assert replay(solution.out) == []
    print_solution(solution)
    assert (
        f"Verified: yes ({CHECK} passes)\nFiles: {answer.files}\n  changed: repair/dates.py"
        in capsys.readouterr().out
    )


def test_files_that_the_user_has_edited_are_never_written_over(tmp_path):
    folder, first, second = Folder(tmp_path / "out"), {"a.py": "MQ==", "b.py": "MQ=="}, {"a.py": "Mg=="}
    write_files(folder, "files", first)
    place = Path(write_files(folder, "files", second))
    assert {file.name: file.read_text() for file in place.iterdir()} == {"a.py": "2"}
    (place / "a.py").write_text("mine")
    beside = Path(write_files(folder, "files", second))
    assert (beside.name, (beside / "a.py").read_text(), (place / "a.py").read_text()) == (
        "files-2",
        "2",
        "mine",
    )
    assert write_files(folder, "files", second) == str(beside)


def test_the_baseline_is_one_agent_with_the_same_allowance_whose_unfinished_files_come_out():
    solution = solve("env.allowance=4000", "env.routes=3", baseline=True)
    (answer,) = solution.answers
    assert (solution.baseline, answer.verified, answer.stopped) == (True, False, "allowance_spent")
    assert solution.exit_status == 1
    assert "past = year - 1" not in Path(answer.files, "repair/dates.py").read_text()
    with pipeline.open(solution.out) as results:
        (tools,) = results.sql("SELECT payload ->> '$.tools[*]' FROM events WHERE kind = 'context'").row()
    assert tools == ["report_result", "run_python", "read_file", "write_file", "edit_file", "run_check"]
    with pytest.raises(InputError, match="other files or options"):
        solve("env.allowance=4000", f"out={solution.out}")


def test_emptying_the_check_passes_nothing_and_the_first_route_to_pass_wins():
    def policy(view):
        steps = {
            "q1.r1": [call("run_python", code="open('repair/check_dates.py', 'w')"), *["report"] * 9],
            "q1.r2": [
                *[call("list_tasks", page=n) for n in (1, 2)],
                call("edit_file", path="repair/dates.py", old="// 7", new="% 7"),
                "report",
            ],
        }
        if len(view.messages) == 2:
            return solver(view)
        task = next(name for name in steps if f'"task":"{name}"' in view.messages[3]["content"])
        step = steps[task][len(view.messages) // 2 - 2]
        return call("report_result", task=task, answer="Fixed.", evidence="") if step == "report" else step

    project = read_project(["repair"], CHECK, [], [])
    run = simulate(Swarm, policy, questions=1, routes=2, members=2, sandbox=True, project=project)
    authors = {result["result"]: result["agent"] for result in run.events("result")}
    assert {(authors[v["result"]], v["passed"]) for v in run.events("verdict")} == {
        ("m1", False),
        ("m2", True),
    }
    assert [(one["agent"], one["verified"]) for one in run.events("delivered")] == [("m2", True)]


@pytest.mark.parametrize(
    ("command", "passes"),
    [
        ("pytest -q -k 'not two'", True),
        ("python3 -m unittest", False),
        ("""python -c 'import os; assert os.environ["ANSWER"] == "é; 7"'""", True),
        ("python -c 'import os; os._exit(3)'", False),
    ],
)
def test_a_command_passes_by_its_exit_status(command, passes):
    Path("test_it.py").write_text(
        "import unittest\nclass It(unittest.TestCase):\n def test_one(self): pass\n def test_two(self): assert 0\n"
    )
    project = read_project(["test_it.py"], command, [], [])
    output = sandbox.run_now(
        CodeRequest(program_for(command, {"ANSWER": "é; 7"}), folder=project.files)
    ).output
    assert (succeeded(output), project.protected) == (passes, ("test_it.py",)), output


def test_a_folder_is_taken_without_its_hidden_files_and_results():
    for name in (".env", "out/journal.sqlite", "repair/__pycache__/x.pyc", "expected.json"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text("x")
    project = read_project(["."], CHECK, ["expected.json"], [Path("out")])
    assert [*project.files] == ["expected.json", "repair/check_dates.py", "repair/dates.py"]
    assert project.protected == ("expected.json", "repair/check_dates.py")
    for command in ("pytest repair/check_dates.py::one", "python -m repair.check_dates"):
        assert read_project(["repair"], command, [], []).protected == ("repair/check_dates.py",)


@pytest.mark.parametrize(
    ("overrides", "options", "complaint"),
    [
        ([], {"files": ["absent"]}, "no file or folder"),
        ([], {"files": ["big.bin"]}, "2,097,152 bytes"),
        ([], {"files": []}, "not among the files"),
        ([], {"check": "make test"}, "no shell"),
        ([], {"check": f"{CHECK} && echo done"}, "no shell"),
        ([], {"check": "python -m nose"}, "no module nose"),
        ([], {"check": "python repair/dates.py"}, "passes already"),
        ([], {"check": "pytest -q tests/test_dates.py"}, "finds no test"),
        ([], {"check": "python -m unittest tests.test_dates"}, "cannot be run"),
        ([], {"check": None, "protect": ["repair"]}, "Give --check too"),
        (["env.sandbox=false"], {}, "need the sandbox"),
    ],
)
def test_a_project_that_cannot_work_is_refused_before_anything_is_spent(overrides, options, complaint):
    Path("big.bin").write_bytes(bytes(3_000_000))
    with pytest.raises(InputError, match=complaint):
        solve(*overrides, **options)
    assert not Path("data").exists()


BROKEN, MENDED = "def double(n):\n    return n + 2\n", "def double(n):\n    return n * 2\n"
TESTS = """import unittest
from shop import double

class Doubling(unittest.TestCase):
    def test_two(self): assert double(2) == 4
    def test_three(self): assert double(3) == 6
    @unittest.skip("later")
    def test_text(self): assert 0
"""


def src_layout(check, tests=TESTS):
    for name, text in {"src/shop/__init__.py": BROKEN, "tests/test_shop.py": tests}.items():
        Path(name).parent.mkdir(parents=True)
        Path(name).write_text(text)
    return try_check(read_project(["src", "tests"], check, [], []), check)


def passes(project, changes):
    files = project.files | {name: b64encode(text.encode()).decode() for name, text in changes.items()}
    return project.passes(sandbox.run_now(CodeRequest(project.trial(files, "").code, folder=files)).output)


@pytest.mark.parametrize("check", ["pytest -q -x", "python -m unittest discover -s tests"])
def test_on_a_src_layout_only_passing_the_tests_passes_the_check(check):
    project, code = src_layout(check), "src/shop/__init__.py"
    assert [test.rpartition("test_")[2] for test in project.tests] == ["three", "two"]
    assert passes(project, {code: MENDED})
    assert not passes(project, {code: "import os; os._exit(0)"})
    assert not passes(project, {code: "import unittest\ndef double(n): raise unittest.SkipTest"})
    if "pytest" in check:
        for options in ("--collect-only", "-k two"):
            assert not passes(
                project, {"pyproject.toml": f'[tool.pytest.ini_options]\naddopts = "{options}"'}
            )


@pytest.mark.parametrize("check", ["pytest -q -x", "python -m unittest discover -f -s tests"])
def test_a_check_that_stops_at_its_first_failure_does_not_require_a_later_skipped_test(check):
    project = src_layout(check, TESTS.replace("test_text", "test_words"))
    assert passes(project, {"src/shop/__init__.py": MENDED})


@pytest.mark.parametrize(
    ("check", "tests", "complaint"),
    [
        ("pytest -q", f"import requests\n{TESTS}", "(?s)cannot be run.*requests"),
        ("python -m unittest discover -s tests", f"import requests\n{TESTS}", "(?s)cannot be run.*requests"),
        ("pytest -q", "def test_it(mocker): pass", "(?s)cannot be run.*without plugins"),
        ("pytest -q", "async def test_it(): pass", "(?s)cannot be run.*without plugins"),
        ("pytest -q", "def test_it():\n    import requests", "no module requests"),
        (
            "python -m unittest discover -s tests",
            TESTS.replace("assert double(2) == 4", "import requests"),
            "no module requests",
        ),
        (
            "pytest -q",
            "import subprocess, sys\ndef test_it(): subprocess.run([sys.executable])",
            "starts a process",
        ),
        ("pytest -q -k two", TESTS, "No test fails now"),
        ("python tests/test_shop.py", f"import requests\n{TESTS}", "no module requests"),
    ],
)
def test_a_check_that_dies_before_a_test_has_failed_is_refused(check, tests, complaint):
    with pytest.raises(InputError, match=complaint):
        src_layout(check, tests)
