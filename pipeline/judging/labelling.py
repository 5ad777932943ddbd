"""`matchrep label`: the page on which a person scores the items that a judge sees."""

import threading
from collections.abc import Mapping, Sequence
from itertools import chain

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError
from pipeline.core.spec import RunSpec
from pipeline.judging.items import RubricItem, complete_specs, read_items
from pipeline.judging.rubric import Rubric
from pipeline.judging.scores import Scores, publish, scores_of
from pipeline.judging.tables import Row, keys_of, read_rows, write_rows
from pipeline.judging.verdicts import Unusable, checked_quote
from pipeline.report.pages import templates, url
from pipeline.report.server import PageRequest, Response, plain, redirect
from pipeline.results.store.folder import Folder
from pipeline.results.store.snapshot import PERSON
from pipeline.terminal import notice

LIST = "/items"
PREVIEW = 140


class Labelling:
    """Each item's answers are a file of their own, written before the next item is shown."""

    def __init__(self, folder: Folder, rubric: Rubric, items: Sequence[RubricItem], rater: str) -> None:
        self._rater = " ".join(rater.split())
        if not 1 <= len(self._rater) <= 100 or not self._rater.isprintable():
            raise InputError("Give your name with --rater NAME, in at most 100 characters.")
        manifest = folder.manifest()
        self._folder, self._rubric, self._specs = folder, rubric, complete_specs(folder, manifest)
        # Repetition by repetition, so that a short sitting gives whole matched runs.
        place = {seed: index for index, seed in enumerate(manifest.seeds)}
        self._items = sorted(items, key=lambda item: (place[item.run.seed], item.id))
        self._positions = {item.id: position for position, item in enumerate(self._items)}
        self._place = f"{rubric.name}/{rubric.version}/{digest(self._rater.casefold())[:12]}"
        self._lock = threading.Lock()
        self._saved: dict[str, list[Row]] = {}
        for row in read_rows(folder, f"labels/{self._place}"):
            self._rater = row["rater"]
            self._saved.setdefault(row["item_id"], []).append(row)
        # The scores are rebuilt as a whole, so those of a sitting with more --reps need their items too.
        earlier = {rows[0]["run_id"] for rows in self._saved.values()} - {item.run.run_id for item in items}
        specs = [spec for spec in self._specs if spec.run_id in earlier]
        self._scored = [*items, *(read_items(folder, specs, rubric) if specs else ())]
        self._published = False

    @property
    def progress(self) -> str:
        return f"{len(self._saved.keys() & self._positions.keys())} of {len(self._items)} items labelled"

    def publish(self) -> Scores:
        """Makes metrics of all that is saved. Without a label, the scores of an earlier rubric stay."""
        with self._lock:
            return self._publish(self._specs) if self._saved else {}

    def _publish(self, specs: Sequence[RunSpec]) -> Scores:
        rater, rubric = PERSON + self._rater, self._rubric
        scores = scores_of(rubric, rater, self._scored, chain.from_iterable(self._saved.values()))
        replaced = publish(self._folder, self._folder.manifest(), specs, rubric.name, rater, scores)
        if replaced and not self._published:
            notice(
                f"The rubric {rubric.name} has changed, so your scores of {replaced} runs were replaced. "
                "The earlier labels are still in `labels`."
            )
        self._published = True
        return scores

    def __call__(self, request: PageRequest) -> Response:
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
            self._save(item, rows)
        following = self._unlabelled(self._positions[item.id])
        return redirect(_address(go or (following.id if following else None)))

    def _unlabelled(self, start: int) -> RubricItem | None:
        return next((item for item in self._items[start:] if item.id not in self._saved), None)

    def _checked(self, item: RubricItem, form: Mapping[str, str]) -> tuple[list[Row], dict[str, str]]:
        about = keys_of(item.run) | {
            "rubric": self._rubric.name,
            "rubric_version": self._rubric.version,
            "item": item.name,
            "item_id": item.id,
            "rater": self._rater,
        }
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
                rows.append(about | {"question": question.name, "score": int(score), "quote": evidence})
            except Unusable as problem:
                problems[question.name] = str(problem)
        return rows, problems

    def _save(self, item: RubricItem, rows: list[Row]) -> None:
        with self._lock:
            write_rows(self._folder, "labels", f"{self._place}/{item.id}", rows)
            self._saved[item.id] = rows
            if all(other.id in self._saved for other in self._items if other.run.run_id == item.run.run_id):
                self._publish([item.run] if self._published else self._specs)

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
