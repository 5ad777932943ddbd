"""A doubtful result says so, and a paid sweep that its first repetition shows to be useless stops."""

import random
from dataclasses import replace

import pytest

from pipeline.core import Action, call
from pipeline.core.errors import InputError
from pipeline.report.page.html import write_report
from pipeline.report.server import PageRequest
from pipeline.report.viewer.app import Viewer
from pipeline.study.excluding import exclude
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.projects import in_the_tool, project
from tests.sweeps import one, paid, resume, tally

CALLS_PER_REPETITION = 12
NO_TREATMENT = (" {self.world.condition_text}", "")
GLOBAL_RANDOM = [("import os", "import os, random"), ("int(rng.integers(10**6))", "random.randrange(10**6)")]


def kinds(results):
    return set(results.sql("SELECT kind FROM warnings")["kind"])


def sampled(view):
    """Like a real model, it never answers twice alike."""
    return call("add", amount=random.SystemRandom().randrange(10**6))


def as_text(view):
    return Action('<tool_call>{"name": "add", "arguments": {"amount": 1}}</tool_call>')


USELESS = {
    "identical_requests": ([NO_TREATMENT], sampled, []),
    "not_repeatable": (GLOBAL_RANDOM, sampled, []),
    "no_tool_calls": ([], as_text, []),
    "invalid_calls": ([], lambda view: call("add", sum="many"), []),
    "truncated": (
        [],
        lambda view: replace(sampled(view), text="Let me think. " * 50),
        ["model.max_tokens=20"],
    ),
}


@pytest.mark.parametrize("kind", USELESS)
def test_a_useless_paid_sweep_stops_after_one_repetition_and_can_go_on_anyway(tmp_path, capsys, kind):
    edits, policy, settings = USELESS[kind]
    code, out = project(tmp_path / "code", *edits), tmp_path / "out"
    with FakeProvider(policy=policy) as provider:
        results = tally(out, *paid(provider), *settings, "reps=5", config_dir=code)
        said = capsys.readouterr().err
        assert (results.exit_status, len(provider.requests)) == (1, CALLS_PER_REPETITION)
        assert f"warning ({kind})" in said
        assert f"matchrep resume {out} allow_warnings=true" in said
        if kind == "not_repeatable":
            with pytest.raises(InputError, match="do not repeat"):
                resume(out)
        else:
            assert resume(out).exit_status == 1
        assert len(provider.requests) == CALLS_PER_REPETITION
        results = resume(out, "allow_warnings=true")
        assert (results.exit_status, len(provider.requests)) == (0, 5 * CALLS_PER_REPETITION)
        assert kind in kinds(results)
        assert tally(out, *paid(provider), *settings, "reps=6", config_dir=code).exit_status == 0


def test_a_sound_study_has_no_warning(tmp_path, capsys):
    with FakeProvider(policy=sampled) as provider:
        results = tally(tmp_path, *paid(provider), "env.value=1,2")
    assert (results.exit_status, kinds(results)) == (0, set())
    assert results.sql("FROM warnings").columns == ["kind", "message", "condition", "model", "env.value"]
    assert "warning" not in capsys.readouterr().err


def test_a_treatment_that_arrives_late_and_in_few_runs_is_seen_to_arrive(tmp_path):
    late = in_the_tool(
        "if self.world.draws.seed == 7 and self.taken:", "    return self.world.condition_text"
    )
    code = project(tmp_path / "code", NO_TREATMENT, late)
    assert kinds(tally(tmp_path / "out", "reps=7", config_dir=code)) == {"identical_requests"}
    assert kinds(tally(tmp_path / "out", "reps=8", config_dir=code)) == set()


def test_a_setting_that_does_nothing_is_named_and_stops_nothing(tmp_path):
    with FakeProvider(policy=sampled) as provider:
        results = tally(tmp_path, *paid(provider), "condition=calm", "env.bug=a,b")
    ((kind, message, level),) = results.sql("SELECT kind, message, bug FROM warnings").rows()
    assert (results.exit_status, kind, level) == (0, "identical_requests", "b")
    assert message.startswith("With env.bug=a,")


def test_warnings_stand_at_the_top_of_the_report_and_the_viewer_as_text(tmp_path):
    code = project(tmp_path / "code", NO_TREATMENT)
    results = tally(tmp_path / "out", "condition='<b>',calm", "conditions.<b>.text=x", config_dir=code)
    write_report(results)
    report = (tmp_path / "out/report.html").read_text()
    home = Viewer(results.folder)
    home._warnings.warnings(home.catalog.snapshot())
    home._warnings._search.result()
    for page in (report, home(PageRequest("GET", "/", {})).body):
        assert "With condition=&lt;b&gt;, every request" in page
    assert report.index("data-warning") < report.index('id="findings"')
    assert "have 1 warning" in home(PageRequest("GET", "/pairs", {})).body


def test_a_few_cut_replies_warn_for_their_cell_alone(tmp_path):
    def wordy_when_calm(view):
        long = "your time" in view.messages[0]["content"] and len(view.messages) == 2
        return replace(sampled(view), text="Let me think. " * 50 * long)

    with FakeProvider(policy=wordy_when_calm) as provider:
        results = tally(tmp_path, *paid(provider), "model.max_tokens=40")
    ((condition, message),) = results.sql(
        "SELECT condition, message FROM warnings WHERE kind = 'truncated'"
    ).rows()
    assert (results.exit_status, condition) == (0, "calm")
    assert message.startswith("6 of the 18 replies")
    exclude(tmp_path, "A test.", seeds=[0])
    assert one(results, "SELECT message FROM warnings WHERE kind = 'truncated'").startswith("4 of the 12")


def test_endings_are_counted_by_role_for_scripted_agents_too(tmp_path):
    # Each subagent needs two turns at most, and the coordinator more, since some of them fail.
    overrides = [
        "env.questions=150",
        "env.turn_limit=3",
        "env.reports=json",
        "model.options.failure_rate=0.6",
    ]
    results = run_in_process(["study=swarm", "condition=subagents", "reps=1", *overrides, f"out={tmp_path}"])
    assert one(results, "SELECT count(*) FROM agents") > 30
    message = one(results, "SELECT message FROM warnings WHERE kind = 'cut_short'")
    assert message.startswith("1 of the 1 agents in the role coordinator on scripted-solver were ended")
    assert "raise env.turn_limit" in message


def test_failed_runs_and_a_metric_that_never_varies_are_warned_of(tmp_path):
    results = tally(tmp_path, "env.bug=none,raise", "env.value=0", "condition=calm")
    assert results.sql("SELECT kind, bug FROM warnings").rows() == [
        ("at_ceiling", None),
        ("lost_pairs", "raise"),
    ]


@pytest.mark.parametrize(
    ("success", "words"),
    [
        ("seed != 3", "ceiling"),
        ("seed == 3", "floor"),
        ("seed != 3 or 'quick' in text", "ceiling"),
        ("seed < 15 or 'quick' in text", None),
    ],
)
def test_a_rate_is_at_its_end_only_if_it_is_there_in_every_cell(tmp_path, success, words):
    scored = f"(lambda seed, text: int({success}))(self.world.draws.seed, self.world.condition_text)"
    code = project(
        tmp_path / "code",
        ("self.total * self.settings.value", scored),
        ("main=True", "main=True, kind='binary'"),
    )
    messages = tally(tmp_path / "out", "reps=21", config_dir=code).sql("SELECT message FROM warnings")[
        "message"
    ]
    assert [words in message for message in messages] == ([True] if words else [])


def test_an_environments_own_view_of_that_name_is_kept(tmp_path):
    code = project(tmp_path / "code")
    (code / "tally_game/views.sql").write_text("CREATE VIEW warnings AS SELECT 42 AS mine")
    assert one(tally(tmp_path / "out", config_dir=code), "SELECT mine FROM warnings") == 42


def test_earlier_good_runs_do_not_hide_that_a_new_cell_is_useless(tmp_path):
    with FakeProvider(policy=sampled) as provider:
        tally(tmp_path, *paid(provider), "condition=calm", "reps=2")
        provider.policy, bought = as_text, len(provider.requests)
        assert tally(tmp_path, *paid(provider), "condition=hasty", "reps=8").exit_status == 1
        assert len(provider.requests) - bought == CALLS_PER_REPETITION / 2


def test_a_setting_does_not_hide_that_a_text_is_unused(tmp_path):
    results = tally(
        tmp_path / "out", "conditions.hasty.env.value=2", config_dir=project(tmp_path / "code", NO_TREATMENT)
    )
    assert "measures their settings alone" in one(results, "SELECT message FROM warnings")
