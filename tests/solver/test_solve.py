import json
import re
from pathlib import Path

import pytest

import pipeline
from pipeline.cli.solve import read_argument
from pipeline.core import Action, InputError, call
from pipeline.envs.swarm.genes import Gene, LibraryFile, read_library
from pipeline.envs.swarm.scripted import solver
from pipeline.envs.swarm.scripted.reading import records_in
from pipeline.solver import gene_files, solving
from pipeline.solver.printing import print_solution
from pipeline.study.replay import replay
from pipeline.testing import run_in_process
from pipeline.testing.provider import FakeProvider
from tests.envs.swarm.reporting import assert_reported

SUM = "Work out (880 + 21) * 30 - 72 * 14."
OTHER_SUM = "Work out (100 + 1) * 10 - 2 * 5."
SCRIPTED = ["model=scripted-solver", "model.options.error_rate=0"]


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def solve(problem, *overrides, **options):
    return solving.solve(problem, [*overrides, "env.sandbox=false"], run=run_in_process, **options)


def learner(view):
    """Publishes a gene with its report if it was shown none, and otherwise follows the one shown."""
    action = solver(view)
    if [tool for tool, _ in action.calls] != ["report_result"] or ".v" in action.calls[0][1]["task"]:
        return action
    if genes := records_in(view.messages[-1]["content"], "task")[0].get("genes"):
        return Action(calls=[("use_gene", {"gene": genes[0]["gene"]}), *action.calls])
    gene = {"applies_when": "Sums", "keywords": ["work out"], "strategy": "Brackets first."}
    return Action(calls=[("publish_gene", gene), *action.calls])


def paid(provider, usd):
    return ["model=claude-haiku-4-5", "model.max_tokens=6000", f"budget.usd={usd}", *provider.overrides]


def test_a_solution_has_its_answer_evidence_and_cost_and_its_genes_serve_the_next_problem(capsys):
    with FakeProvider(policy=learner, options={"error_rate": 0}) as provider:
        first = solve(SUM, *paid(provider, 2))
        assert (first.answer, first.verified, first.exit_status) == ("26022", True, 0)
        assert first.cost_usd == pytest.approx(provider.bill)
        second = solve(OTHER_SUM, *paid(provider, 2))
        requests = len(provider.requests)
        assert solve(OTHER_SUM, *paid(provider, 2)) == second
        assert len(provider.requests) == requests
    assert replay(first.out) == []
    assert_reported(pipeline.open(first.out))
    (gene,) = read_library(Path("data/results/genes.json")).genes
    assert (second.answer, gene.strategy, gene.passed) == ("1000", "Brackets first.", 1)
    assert not re.search(r"880 \+|100 \+", Path("data/results/genes.json").read_text())
    print_solution(first)
    assert capsys.readouterr().out.startswith(
        "Answer: 26022\nVerified: yes (by agreement: 2 members reached it apart, and nobody read their working)\n"
        "Evidence:\n  R1 on q1 by m1: 26022\n"
        "    Worked out from the text.\n    verified by m2: Reached 26022 without seeing it. Worked out from the text.\n"
    )


def test_out_of_budget_it_gives_what_it_has_and_resumes_after_the_library_has_changed():
    # Replies this long make every call cost more than a step of the budget below.
    def wordy(view):
        return Action("Hm. " * 5000, learner(view).calls)

    with FakeProvider(policy=wordy, options={"error_rate": 0}) as provider:
        unstarted = solve(SUM, *paid(provider, 0.0001), library="genes.json")
        assert (unstarted.answer, unstarted.exit_status) == (None, 3)
        assert [task.task for task in unstarted.answers[0].open] == ["q1"]
        usd, paused = 0, unstarted
        while paused.answer is None:
            usd += 0.025
            assert usd < 2
            paused = solve(SUM, *paid(provider, usd), library="genes.json")
        assert (paused.status, paused.answer, paused.verified) == ("paused", "26022", False)
        assert [task.task for task in paused.answers[0].open] == ["q1", "q1.v1"]
        other = Gene(id="G1", applies_when="Sums", keywords=["work"], strategy="Added meanwhile.")
        gene_files.write(Path("genes.json"), LibraryFile(genes=[other]))
        done = solve(SUM, *paid(provider, 2), library="genes.json")
    assert (done.out, done.verified, done.answers[0].open, len(provider.requests)) == (
        paused.out,
        True,
        (),
        4,
    )
    assert [gene.strategy for gene in read_library(Path("genes.json")).genes] == [
        "Added meanwhile.",
        "Brackets first.",
    ]


def test_a_file_of_problems_needs_no_answers_and_an_unsolved_one_says_why():
    Path("it's.csv").write_text(f'Task,answer\n"{SUM}",#N/A\n"Is ${{x}}, or {{this}}, art?","2,5"\n')
    solution = solve(Path("it's.csv"), *SCRIPTED, "env.question_field=task")
    assert [(one.problem, one.verified, one.stopped) for one in solution.answers] == [
        (SUM, True, None),
        ("Is ${x}, or {this}, art?", False, "no_new_evidence"),
    ]
    assert solution.scripted and not solution.verified


def test_an_exported_library_is_a_frozen_input_to_another_study():
    study = ["study=swarm", "condition=swarm", *SCRIPTED, "env.categories=multi_step", "env.questions=1"]
    study += ["models.scripted-solver.options.error_rate=0", "models.scripted-solver.options.gene=true"]
    taught = run_in_process([*study, "reps=2", "env.batches=2", "out=taught"])
    exported = gene_files.export(taught)
    one_run = gene_files.export(taught, taught.sql("SELECT run_id FROM runs").item(0, 0)[:8])
    assert [[gene.passed for gene in some.genes] for some in (exported, one_run)] == [[2], [1]]
    # Each run learnt the gene for itself, and used it only in its own second batch.
    assert taught.sql("SELECT payload ->> 'task' FROM events WHERE kind = 'capsule'").rows() == [("q2",)] * 2
    gene_files.write(Path("genes.json"), exported)
    frozen = ["env.library=genes.json", "env.experience=frozen", "env.first_batch=2", "reps=1", "out=given"]
    given = run_in_process([*study, *frozen])
    assert given.sql("SELECT payload ->> 'task' FROM events WHERE kind = 'capsule'").rows() == [("q3",)]
    assert read_library(Path("genes.json")) == exported


@pytest.mark.parametrize(
    ("problem", "overrides", "complaint"),
    [
        (SUM, [], "Choose a model"),
        (" ", SCRIPTED, "1 to 20,000 characters"),
        ([SUM, SUM], SCRIPTED, "listed twice"),
        (Path("absent.csv"), SCRIPTED, "no file"),
        (SUM, [*SCRIPTED, "env.members=2,4"], "one value"),
        (SUM, [*SCRIPTED, "reps=3"], "sets reps itself"),
        (SUM, [*SCRIPTED, "env.members=0"], "env.members"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(problem, overrides, complaint):
    with pytest.raises(InputError, match=complaint):
        solve(problem, *overrides)
    assert list(Path().iterdir()) == []


def test_a_damaged_library_is_refused_and_left_alone():
    Path("genes.json").write_text(json.dumps(["notes"]))
    with pytest.raises(InputError, match="not a gene library"):
        solve(SUM, *SCRIPTED, library="genes.json")
    assert Path("genes.json").read_text() == '["notes"]'


def test_an_argument_is_a_file_only_if_it_looks_like_one():
    Path("my problems.csv").touch()
    texts = ["problems.csv", "my problems.csv", "Write a parser for data.csv", "Explain " * 99 + "data.csv"]
    assert [isinstance(read_argument(text), Path) for text in texts] == [True, True, False, False]


def test_odd_text_is_solved_as_typed_and_its_folder_takes_no_other_problem():
    odd = f'"Ü", it\'s ${{oc.env:HOME}} ???\n数学 {SUM}'
    (answer,) = solve(odd, *SCRIPTED, "out=kept").answers
    assert (answer.problem, answer.answer) == (odd, "26022")
    with pytest.raises(InputError, match="another problem"):
        solve(SUM, *SCRIPTED, "out=kept")


def test_a_solution_says_that_a_text_passed_by_review(capsys):
    def writer(view):
        seen = "".join(str(message["content"]) for message in view.messages)
        if '"draft"' in seen:
            return call(
                "review_work", points=[{"point": "Names the day", "reason": "Monday.", "holds": True}]
            )
        if "<problem" in seen:
            work = {"answer": "We open on Monday.", "evidence": "", "standards": ["Names the day"]}
            return call("report_result", task="q1", form="writing", **work)
        return solver(view)

    with FakeProvider(policy=writer) as provider:
        solution = solve("Announce the day on which we open.", *paid(provider, 2))
        assert len(provider.requests) == 4
    assert (solution.verified, solution.answers[0].verified_by) == (True, "standards")
    print_solution(solution)
    assert (
        "Verified: yes (by review: another member checked it against the standards)"
        in capsys.readouterr().out
    )
