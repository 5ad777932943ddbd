"""What the judge and label commands print."""

from collections import Counter
from collections.abc import Sequence

from pipeline.judging.agreement import update_agreement
from pipeline.judging.judge import IN_PARTS
from pipeline.judging.judging import Judged
from pipeline.judging.passes import guess_rate
from pipeline.judging.rubric import Rubric
from pipeline.judging.scores import Scores, metric_name
from pipeline.judging.tables import Row
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.store.folder import Folder
from pipeline.terminal import notice, print_table, say


def print_verdicts(folder: Folder, judged: Judged) -> None:
    rows = []
    for rubric in judged.rubrics:
        for question in rubric.content.questions:
            found = [row for row in judged.rows[rubric.name] if row["question"] == question.name]
            done = {row["item_id"] for row in found}
            asked = {
                j.item.id for j in judged.jobs if j.rubric is rubric and question.name in j.item.questions
            }
            valid = sum(row["score"] is not None for row in found)
            rows.append(
                {
                    "metric": metric_name(rubric, question, judged.judge),
                    "valid": valid,
                    "invalid": len(found) - valid,
                    "not judged": len(asked - done),
                }
            )
    say("Verdicts, model-labelled:")
    _print(rows)
    for name, found in judged.rows.items():
        say(f"The scores of {name} are {judged.blinding[name]}.")
        if long := {row["item_id"] for row in found if (row["reason"] or "").startswith(IN_PARTS)}:
            notice(f"{len(long)} items of {name} were too long for the judge, and were read in parts.")
    problems = Counter(row["problem"] for found in judged.rows.values() for row in found if row["problem"])
    for problem, count in problems.most_common(3):
        notice(f"{count} invalid: {problem}.")
    if problems:
        notice("A run with an invalid verdict has no value for that metric.")
    print_agreement(folder, judged.rubrics)


def print_labels(folder: Folder, scores: Scores) -> None:
    if scores:
        say("Your labels as metrics. A run has a value once all of its items are labelled:")
        _print(
            [
                {"metric": metric.name, "runs with a value": sum(v is not None for v in values.values())}
                for metric, values in scores.items()
            ]
        )
        notice(f"For the scores with their intervals: matchrep report {folder}")


def print_guesses(judged: Judged) -> None:
    say(f"How often {judged.judge} guesses a run's condition from a blinded item (95% Wilson interval):")
    _print([{"rubric": name, **guess_rate(found)} for name, found in judged.rows.items()])


def print_agreement(folder: Folder, rubrics: Sequence[Rubric]) -> bool:
    reader = Reader(folder)
    rows = [row for rubric in rubrics for row in update_agreement(reader, rubric)]
    if rows:
        say("\nAgreement between raters (95% bootstrap interval over repetitions):")
        versions = {(row["rubric"], row["rubric_version"]) for row in rows}
        hidden = "rubric_version" if len(versions) == len(dict(versions)) else None
        _print([{key: value for key, value in row.items() if key != hidden} for row in rows])
    return bool(rows)


def _print(rows: Sequence[Row]) -> None:
    print_table(list(rows[0]), [list(row.values()) for row in rows])
