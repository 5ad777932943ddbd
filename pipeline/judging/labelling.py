"""`matchrep label`: the page on which a person scores the items that a judge sees."""

import threading
from collections.abc import Mapping, Sequence
from itertools import chain

from pipeline.core.errors import InputError
from pipeline.judging.items import RubricItem, read_items
from pipeline.judging.rubric import Rubric
from pipeline.judging.scores import Scores, publish, scores_of
from pipeline.judging.separation import check_blinding
from pipeline.judging.sitting import Sitting
from pipeline.judging.tables import Row, about, read_rows, write_rows
from pipeline.judging.verdicts import Unusable, checked_quote
from pipeline.report.pages import templates, url
from pipeline.report.server import PageRequest, Response, plain, redirect
from pipeline.results.editing import editing
from pipeline.results.reader.folder_reader import Reader
from pipeline.results.scores.table import PERSON
from pipeline.terminal import notice

LIST = "/items"
PREVIEW = 140


class Labelling:
    """An item's answers, and the scores that follow from them, are stored before the next item is shown.

    The folder is read anew for each page, since the same person may have a second sitting open.
    """

    def __init__(self, reader: Reader, rubric: Rubric, items: Sequence[RubricItem], rater: str) -> None:
        self._rater = " ".join(rater.split())
        if not 1 <= len(self._rater) <= 100 or not self._rater.isprintable():
            raise InputError("Give your name with --rater NAME, in at most 100 characters.")
        self._reader, self._rubric, self._lock = reader, rubric, threading.RLock()
        self._sitting = Sitting(reader, rubric, items)
        self._items = self._sitting.items
        self._positions = {item.id: position for position, item in enumerate(self._items)}
        self._scored, self._seeds = list(items), {item.run.seed for item in items}
        self.blinding = check_blinding(reader, rubric, items)
        self._load()
        if self._saved:
            with editing(reader):
                self._publish(announce=True)
        if changed := self._saved.keys() - {item.id for item in self._scored}:
            notice(
                f"{len(changed)} items are blinded differently since you labelled them, so they come up again."
            )

    @property
    def progress(self) -> str:
        return f"{len(self._saved.keys() & self._positions.keys())} of {len(self._items)} items labelled"

    @property
    def towards_correction(self) -> list[str]:
        return self._sitting.towards_correction(self._saved.keys())

    def scores(self) -> Scores:
        """What all of this person's stored labels come to."""
        with self._lock:
            self._load()
            labels = list(chain.from_iterable(self._saved.values()))
            # Another sitting may have had more --reps, and the scores of its runs need their items too.
            if others := {row["seed"] for row in labels} - self._seeds:
                self._seeds |= others
                self._scored = read_items(self._reader, self._seeds, self._rubric)
                self.blinding = check_blinding(self._reader, self._rubric, self._scored)
            if not labels:
                return {}
            return scores_of(self._rubric, PERSON + self._rater, self._scored, labels, self.blinding)

    def _load(self) -> None:
        with self._lock:
            self._reader.refresh()
            saved: dict[str, list[Row]] = {}
            for row in read_rows(self._reader, "labels", self._rubric):
                if row["rater"].casefold() == self._rater.casefold():
                    self._rater = row["rater"]
                    saved.setdefault(row["item_id"], []).append(row)
            self._saved = saved

    def _publish(self, announce: bool) -> None:
        scores = self.scores()  # It may check the blinding again.
        replaced = publish(self._reader, self._rubric, PERSON + self._rater, scores, self.blinding)
        if replaced and announce:
            notice(
                f"The rubric {self._rubric.name} or its items have changed, so your scores of {replaced} runs "
                "were replaced. The earlier labels are still in `labels`."
            )

    def __call__(self, request: PageRequest) -> Response:
        self._load()
        if request.path == LIST:
            return self._list()
        if request.path != "/":
            return plain(404, "There is no such page.")
        wanted, go = request.query.get("item"), request.form.get("go")
        if wanted is None:
            unlabelled = self._unlabelled(0)
            return redirect(url("/", item=unlabelled.id)) if unlabelled else self._page(None, {}, {})
        if (
            wanted not in self._positions
            or request.form.get("version", self._rubric.version) != self._rubric.version
            or not (go in (None, LIST) or go in self._positions)
        ):
            return plain(404, "This page belongs to another rubric or results folder. Open / to go on.")
        item = self._items[self._positions[wanted]]
        saved = _fields(self._saved.get(item.id, ()))
        if request.method != "POST":
            return self._page(item, saved, {})
        # Every way off the page sends the form, so that no answer is lost on the way.
        if go is None or _answers(request.form) != _answers(saved):
            rows, problems = self._checked(item, request.form)
            if problems:
                return self._page(item, request.form, problems)
            self._save(rows)
        following = self._unlabelled(self._positions[item.id])
        return redirect(_address(go or (following.id if following else None)))

    def _unlabelled(self, start: int) -> RubricItem | None:
        return next((item for item in self._items[start:] if item.id not in self._saved), None)

    def _checked(self, item: RubricItem, form: Mapping[str, str]) -> tuple[list[Row], dict[str, str]]:
        rows, problems = [], {}
        for question in self._rubric.questions(item.questions):
            score, quote = (
                form.get(f"score.{question.name}", ""),
                form.get(f"quote.{question.name}", "").strip(),
            )
            try:
                if score not in map(str, question.scale):
                    raise Unusable("choose an answer")
                evidence = checked_quote(quote, item.text) if quote else None
                rows.append(
                    about(item, self._rubric)
                    | {"question": question.name, "score": int(score), "quote": evidence}
                )
            except Unusable as problem:
                problems[question.name] = str(problem)
        return rows, problems

    def _save(self, rows: list[Row]) -> None:
        with self._lock, editing(self._reader):
            self._load()
            first = not self._saved
            write_rows(self._reader, "labels", [row | {"rater": self._rater} for row in rows])
            self._publish(announce=first)

    def _list(self) -> Response:
        """Like an item's page, it is given nothing of the item's run."""
        listed = [
            (item.id, " ".join(item.text[: 2 * PREVIEW].split())[:PREVIEW], self._saved.get(item.id, ()))
            for item in self._items
        ]
        return self._render("label_list.html", listed=listed)

    def _page(
        self, item: RubricItem | None, form: Mapping[str, str], problems: Mapping[str, str]
    ) -> Response:
        position = self._positions[item.id] if item else len(self._items)
        return self._render(
            "label.html",
            number=position + 1,
            previous=self._items[position - 1].id if position else None,
            following=self._items[position + 1].id if position + 1 < len(self._items) else None,
            item=item and {"id": item.id, "text": item.text, "background": item.background},
            saved=item is not None and item.id in self._saved,
            questions=self._rubric.questions(item.questions) if item else (),
            form=form,
            problems=problems,
            blind=self.blinding.passed,
            towards_correction=self.towards_correction,
            leave=_address(form["go"]) if "go" in form else None,
        )

    def _render(self, name: str, **values: object) -> Response:
        page = templates("pipeline.judging").get_template(name)
        return Response(page.render(values, rubric=self._rubric, rater=self._rater, progress=self.progress))


def _address(go: str | None) -> str:
    return LIST if go == LIST else url("/", item=go)


def _answers(form: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in form.items() if value and name.startswith(("score.", "quote."))}


def _fields(rows: Sequence[Row]) -> dict[str, str]:
    scores = {f"score.{row['question']}": str(row["score"]) for row in rows}
    # A text field drops line breaks, which would join a quote's words.
    return scores | {f"quote.{row['question']}": " ".join((row["quote"] or "").split()) for row in rows}
