"""Inspect AI on a file of questions, set up as in inspect_eval.py, and with its quickest scorer."""

import gc
import sys

import inspect_ai
from inspect_ai.dataset import FieldSpec, csv_dataset
from inspect_ai.scorer import match
from inspect_ai.solver import generate, system_message

from benchmarks.speed.clients.inspect_eval import evaluate


def main(url: str, file: str, at_once: int) -> None:
    task = inspect_ai.Task(
        csv_dataset(file, FieldSpec(input="question", target="answer")),
        solver=[
            system_message("Answer the question. End with a line that says Answer: and your answer."),
            generate(),
        ],
        scorer=match(numeric=True),
    )
    gc.freeze()
    evaluate(task, url, at_once, score=True)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
