from base64 import b64decode, b64encode

import pytest

from pipeline.core import ToolError
from pipeline.envs.swarm.project import Project
from tests.envs.swarm.floor import Floor


def floor_with(check=None, **settings):
    files = {name: b64encode(b"one\r\ntwo\r\n").decode() for name in ("a.txt", "b.txt", "tests/t.py")}
    project = Project(files=files, check=check, protected=("tests/t.py",) if check else ())
    return Floor(sandbox=True, project=project, **settings)


def texts(floor, task):
    return {
        name: b64decode(text).decode() for name, text in floor.board.folders.of(floor.tasks[task]).items()
    }


def test_a_verifier_does_not_get_the_authors_files():
    floor = floor_with()
    floor.claim("a", "q1")
    floor.do("a", "write_file", path="answer.txt", text="7")
    floor.report("a", "q1", "7")
    assert floor.claim("b", "q1.v1")["files"] == ["a.txt", "b.txt", "tests/t.py"]


def test_the_changes_of_parts_are_merged_and_a_clash_loses_neither():
    floor = floor_with(arm="unverified")
    floor.split("a", "q1", "First", "Second")
    for member, part in (("b", "q1.1"), ("c", "q1.2")):
        floor.claim(member, part)
        floor.do(member, "edit_file", path="a.txt", old="one\ntwo", new=member)
    floor.do("c", "write_file", path="./b.txt", text="new")
    floor.report("b", "q1.1", "Done")
    floor.report("c", "q1.2", "Done")
    assert "a.txt.q1.2" in floor.claim("d", "q1")["notes"][0]
    assert [texts(floor, "q1")[name] for name in ("a.txt", "a.txt.q1.2", "b.txt")] == [
        "b\r\n",
        "c\r\n",
        "new",
    ]


@pytest.mark.parametrize(
    ("path", "complaint"),
    [
        ("tests/t.py", "belongs to the check"),
        ("conftest.py", "belongs to the check"),
        ("../up", "plain relative path"),
        ("/top", "plain relative path"),
        ("tests", "in the way"),
        ("a.txt/below", "in the way"),
    ],
)
def test_a_write_that_would_change_the_check_or_leave_the_folder_is_refused(path, complaint):
    floor = floor_with("pytest")
    floor.claim("a", "q1")
    with pytest.raises(ToolError, match=complaint):
        floor.do("a", "write_file", path=path, text="")
    assert floor.events("files") == []


def test_a_part_that_is_stopped_still_passes_its_files_up():
    floor = floor_with(attempts=1)
    floor.split("a", "q1", "Write it")
    for member, task, answer in (("b", "q1.1", "5"), ("c", "q1.1.v1", "6")):
        floor.claim(member, task)
        floor.do(member, "write_file", path="report.md", text=answer)
        floor.report(member, task, answer)
    assert (floor.tasks["q1.1"].status, texts(floor, "q1")["report.md"]) == ("stopped", "6")
