import pytest

from pipeline.core import InputError
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.report.wording.narration import Narrator
from pipeline.results.store.folder import Folder
from pipeline.study.trying import try_once
from tests.study.walk import dice, walk, walk_file
from tests.sweeps import matchrep, paid


def test_a_try_prints_as_it_goes_and_buys_only_what_an_edit_changes(tmp_path, capsys):
    file, narrator, seen = walk_file(tmp_path, {"only": ""}), Narrator(), []
    with dice() as provider:

        def watch(spec, events):
            narrator(spec, events)
            seen.extend((event.kind, len(provider.requests)) for event in events)

        settings = [str(file), *paid(provider), f"out={tmp_path / 'try'}"]
        try_once(settings, None, watch)
        assert [bought for kind, bought in seen if kind == "message"] == [0, 1, 2, 3]
        first = capsys.readouterr().out
        file.write_text(
            file.read_text().replace(
                'f"Step {turn} from {start}."', 'f"Step {turn} from {start}." + "!" * (turn > 2)'
            )
        )
        _, outcome = try_once(settings, None, watch)
        assert (len(provider.requests), outcome.progress.confirmed_usd) == (
            5,
            pytest.approx(provider.bill, abs=1e-8),
        )
        second = capsys.readouterr().out
        assert "To walker:\n    Step 0" in first
        assert (
            first.split("Step 3")[0].split("\n", 1)[1] == second.strip().split("Step 3")[0].split("\n", 1)[1]
        )
        walk(file, provider, tmp_path / "study", "reps=1")
        with pytest.raises(InputError, match="holds a study"):
            try_once([*settings, f"out={tmp_path / 'study'}"], None, watch)


def test_the_command_ends_with_metrics_and_cost(tmp_path):
    done = matchrep("try", "study=bomb", "model=scripted-repeat", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for part in (
        " calls, in turn 0:",
        "Result for ",
        "\ndefused ",
        "not language models",
        "This try cost $0",
    ):
        assert part in done.stdout


def test_the_viewer_shows_a_run_in_flight_up_to_its_latest_reply(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.runtime.worker.actor.NEWS_EVERY_S", 0.05)
    out, pages = tmp_path / "out", []
    with dice() as provider:
        roll = provider.policy

        def look(view):
            """Holds the third reply back until the viewer shows the second."""
            while "Step 2" in view.messages[-1]["content"] and not pages:
                viewer = Viewer(Folder(out))
                for run in viewer.catalog.snapshot(None).runs.values():
                    if run.totals["calls"] == 2:
                        pages.extend(
                            viewer(PageRequest("GET", path, query)).body
                            for path, query in (("/", {}), ("/run", {"id": run.id}))
                        )
            return roll(view)

        provider.policy = look
        results = walk(walk_file(tmp_path, {"only": ""}), provider, out, "reps=1")
    listing, page = pages
    second = results.sql("SELECT reply ->> 'text' FROM calls WHERE turn = 1").item()
    assert 'class="badge running"' in listing
    assert f">{second}</div>" in page
    assert "Step 3" not in page
    assert not Folder(out).list("_live")
    (run,) = Viewer(Folder(out)).catalog.snapshot(None).runs.values()
    assert (
        f"matchrep fork {out} {run.id} --at 2 --drop"
        in Viewer(Folder(out))(PageRequest("GET", "/run", {"id": run.id})).body
    )
