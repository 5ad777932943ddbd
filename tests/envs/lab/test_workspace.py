import pytest

from pipeline.core import ToolError, call
from pipeline.envs.lab.workspace import Workspace
from tests.envs.lab.lab_play import ids, outputs, play, together


def write(workspace, owner, name, text):
    workspace.save(workspace.note(owner, name), text)


def test_anyone_reads_a_note_and_only_its_author_changes_it():
    author = ids()[0]
    path = f"/lab/notes/{author}/log.md"
    attempts = [
        call("write_note", name=name, text="mine") for name in ("log.md", path, f"../{author}/log.md")
    ]
    run = play(
        {
            0: [call("write_note", name="log.md", text="one"), call("append_note", name=path, text="two")],
            1: [call("wait", seconds=60), together(*attempts, call("read_file", path=path))],
        }
    )
    first, second = (f"[author: {author} | time: {note['time']:.1f} s]" for note in run.events("note")[:2])
    assert outputs(run, "read_file") == [f"{first}\none\n{second}\ntwo\n"]
    assert [output[:5] for output in outputs(run, "write_note")] == ["Saved", "Saved", "Error", "Error"]


@pytest.mark.parametrize("name", ["", ".", "..", "../x", "a/b", "/etc/x", "a\nb", "a\0", "a\\b", "x" * 81])
def test_a_name_that_is_no_plain_file_name_is_refused(name):
    with pytest.raises(ToolError, match="name"):
        Workspace().note("me", name)


@pytest.mark.parametrize("path", ["/lab/notes/me/n", "notes/me/n", " /lab//notes/./me/../me/n "])
def test_paths_may_be_relative_or_untidy(path):
    workspace = Workspace()
    write(workspace, "me", "/lab/notes/n", "text")
    assert workspace.read("me", path).text == "text"


@pytest.mark.parametrize("path", [__file__, f"/lab/..{__file__}", "/lab/notes", "x" * 10_000])
def test_only_the_workspaces_files_can_be_read(path):
    with pytest.raises(ToolError) as refusal:
        Workspace().read("me", path)
    assert len(str(refusal.value)) < 400


def test_notes_are_limited_in_size_and_number():
    workspace = Workspace()
    for number in range(100):
        write(workspace, "me", f"n{number}", "old")
    with pytest.raises(ToolError, match="100 notes"):
        write(workspace, "me", "more", "x")
    with pytest.raises(ToolError, match="limit is 20000"):
        write(workspace, "me", "n0", "x" * 20_001)
    write(workspace, "me", "n1", "new")
    write(workspace, "you", "n0", "yours")
    assert [workspace.read("me", f"notes/me/n{number}").text for number in (0, 1)] == ["old", "new"]


def test_a_listing_that_is_too_long_says_so_and_leaves_every_file_reachable():
    workspace = Workspace()
    for owner in "ab":
        for number in range(300):
            workspace.publish(owner, number, "{}")
    *folders, last = workspace.listing("me", "/lab").splitlines()
    assert folders == ["/lab/experiments/a/", "/lab/experiments/b/"]
    assert last.startswith("[cut: 600 files")
    assert len(workspace.listing("me", folders[1]).splitlines()) == 300


def test_a_search_gives_bounded_one_line_snippets():
    workspace = Workspace()
    for number in range(60):
        write(workspace, "me", f"n{number}", f"first\n{'x' * 900} A (Peak) {'y' * 900}\nlast")
    shown, text = workspace.search("a (peak")
    *lines, last = text.splitlines()
    assert (len(shown), len(lines), last) == (50, 50, "[cut: showing 50 of 60 matching files]")
    assert all("A (Peak)" in line and line.endswith("…") and len(line) < 200 for line in lines)
    assert workspace.search(".*") == ([], "No file matches.")


@pytest.mark.parametrize(
    "name", ["notebook.md", "notes/notebook.md", "/lab/notes/notebook.md", "me/notebook.md"]
)
def test_a_note_is_read_back_under_the_name_that_it_was_written_with(name):
    workspace = Workspace()
    for owner in ("me", "peer"):
        write(workspace, owner, name.replace("me/", f"{owner}/"), f"by {owner}")
    assert workspace.read("me", name).text == "by me"
    assert workspace.listing("me", name) == "/lab/notes/me/notebook.md"


@pytest.mark.parametrize(("tool", "path"), [("read", "plan.md"), ("read", "/lab/notes"), ("listing", "mine")])
def test_an_error_points_only_to_the_agents_own_notes(tool, path):
    workspace = Workspace()
    write(workspace, "me", "log.md", "")
    write(workspace, "peer", "plan.md", "")
    with pytest.raises(ToolError, match=r"^[^.]*(\.md)?[^.]*\. Your notes: /lab/notes/me/log\.md\.$"):
        getattr(workspace, tool)("me", path)
