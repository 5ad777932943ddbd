"""OpenAI's files and batches, and Anthropic's message batches."""

import asyncio
import json
import random
import re
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from aiohttp import web

from pipeline.testing.provider.conversation import Body

Serve = Callable[[str, Body], tuple[int, Body]]
"""Answers and bills one request of a batch, given its path."""

_ROUTE = re.compile(r"/v1/(files|batches|messages/batches)(?:/([\w-]+)(?:/(content|cancel|results))?)?")
_QUEUE_FULL = "Enqueued token limit reached."


@dataclass
class FakeBatch:
    """`results` is by custom ID once it has ended, with None for a request that was not run."""

    id: str
    path: str
    requests: dict[str, Body]
    metadata: Body | None = None
    input_file: str = ""
    created: float = field(default_factory=time.time)
    status: str = "in_progress"
    complaint: str = ""
    results: dict[str, tuple[int, Body] | None] = field(default_factory=dict)


@dataclass(kw_only=True)
class BatchService:
    """A batch ends when it is asked after, `delay` seconds or more after it was created.

    The next ones each run only the share of their requests in `expiring`. One of more than `most` requests fails.
    `answer_s` is the time between creating a batch and saying so, and the next `unanswered` creations never do.
    The next `filed_after` descriptions of an ended batch lack its output file. OpenAI's next `crowded` batches fail
    because others have filled the organisation's queue.
    """

    delay: float = 0.0
    answer_s: float = 0.0
    unanswered: int = 0
    filed_after: int = 0
    crowded: int = 0
    expiring: list[float] = field(default_factory=list)
    most: int = 50_000
    created: list[FakeBatch] = field(default_factory=list)
    _files: dict[str, str] = field(default_factory=dict)

    @property
    def uploads(self) -> list[str]:
        """The files of requests that it still holds."""
        return [name for name in self._files if name.startswith("file-")]

    def serves(self, path: str) -> bool:
        return bool(_ROUTE.fullmatch(path))

    async def handle(self, request: web.Request, serve: Serve) -> web.Response:
        kind, name, action = _ROUTE.fullmatch(request.path).groups()  # type: ignore[union-attr]
        if kind == "files":
            return await self._file(request, name)
        own = [
            batch for batch in reversed(self.created) if (batch.path == "/v1/messages") == (kind != "batches")
        ]
        if name is None:
            return await self._create(request, kind) if request.method == "POST" else _page(request, own)
        if (batch := next((batch for batch in own if batch.id == name), None)) is None:
            return _error(404, f"There is no batch {name}.")
        if batch.status == "in_progress" and action == "cancel":
            self._end(batch, serve, 0.5, "cancelled")
        elif batch.status == "in_progress" and time.time() >= batch.created + self.delay:
            share = self.expiring.pop(0) if self.expiring else 1
            self._end(batch, serve, share, "completed" if share == 1 else "expired")
        if action == "results":
            return web.Response(text=_jsonl([_anthropic_line(batch, name) for name in batch.results]))
        if self.filed_after and batch.results:
            self.filed_after -= 1
            return web.json_response(_described(batch) | {"output_file_id": None})
        return web.json_response(_described(batch))

    async def _file(self, request: web.Request, name: str | None) -> web.Response:
        if name and name not in self._files:
            return _error(404, "No such file.")
        if name and request.method == "DELETE":
            del self._files[name]
            return web.json_response({"id": name, "object": "file", "deleted": True})
        if name:
            return web.Response(text=self._files[name])
        form, name = await request.post(), f"file-{uuid.uuid4().hex}"
        if form.get("purpose") != "batch" or not isinstance(file := form.get("file"), web.FileField):
            return _error(400, "Give a file, with the purpose batch.")
        with file.file:
            self._files[name] = file.file.read().decode()
        about = {
            "bytes": len(self._files[name]),
            "created_at": 1,
            "filename": file.filename,
            "status": "processed",
        }
        return web.json_response({"id": name, "object": "file", "purpose": "batch", **about})

    async def _create(self, request: web.Request, kind: str) -> web.Response:
        body, name = await request.json(), f"batch_{len(self.created)}"
        if kind == "batches":
            lines = [json.loads(line) for line in self._files[body["input_file_id"]].split("\n") if line]
            requests = {line["custom_id"]: line["body"] for line in lines if line["url"] == body["endpoint"]}
            batch = FakeBatch(name, body["endpoint"], requests, body.get("metadata"), body["input_file_id"])
            if len({each["model"] for each in requests.values()}) > 1 or body["completion_window"] != "24h":
                return _error(400, "A batch has one model, and a window of 24h.")
            if self.crowded:
                self.crowded -= 1
                batch.status, batch.complaint = "failed", f"{_QUEUE_FULL} Limit: 90,000 enqueued tokens."
            elif len(lines) > self.most:
                batch.status, batch.complaint = "failed", _QUEUE_FULL
        else:
            lines = body["requests"]
            batch = FakeBatch(name, "/v1/messages", {line["custom_id"]: line["params"] for line in lines})
            if len(lines) > self.most:
                return _error(413, "The batch is too large.")
        if len(batch.requests) < len(lines) or not all(
            re.fullmatch(r"[\w-]{1,64}", n) for n in batch.requests
        ):
            return _error(400, "Each request needs the batch's endpoint, and a short custom_id of its own.")
        self.created.append(batch)
        await asyncio.sleep(self.answer_s)
        if self.unanswered:
            self.unanswered -= 1
            return _error(504, "The gateway timed out.")
        return web.json_response(_described(batch))

    def _end(self, batch: FakeBatch, serve: Serve, share: float, status: str) -> None:
        names = random.Random(batch.id).sample(list(batch.requests), len(batch.requests))
        run = round(share * len(names))
        batch.results = {
            name: serve(batch.path, batch.requests[name]) if place < run else None
            for place, name in enumerate(names)
        }
        batch.status = status
        good = {name for name, result in batch.results.items() if result and result[0] == 200}
        for suffix, wanted in (("output", True), ("errors", False)):
            lines = [_openai_line(batch, name) for name in batch.results if (name in good) == wanted]
            self._files[f"{batch.id}-{suffix}"] = _jsonl(lines)


def _described(batch: FakeBatch) -> Body:
    ended, results = batch.status != "in_progress", list(batch.results.values())
    good, unrun = sum(bool(result and result[0] == 200) for result in results), results.count(None)
    if batch.path != "/v1/messages":
        too_large = {"data": [{"code": "token_limit_exceeded", "message": batch.complaint}]}
        return {
            "id": batch.id,
            "object": "batch",
            "endpoint": batch.path,
            "input_file_id": batch.input_file,
            "completion_window": "24h",
            "created_at": int(batch.created),
            "status": batch.status,
            "metadata": batch.metadata,
            "errors": too_large if batch.status == "failed" else None,
            "output_file_id": f"{batch.id}-output" if good else None,
            "error_file_id": f"{batch.id}-errors" if len(results) > good else None,
            "request_counts": {
                "total": len(batch.requests),
                "completed": good,
                "failed": len(results) - good,
            },
        }
    created, cancelled = datetime.fromtimestamp(batch.created, UTC).isoformat(), batch.status == "cancelled"
    return {
        "id": batch.id,
        "type": "message_batch",
        "created_at": created,
        "expires_at": created,
        "cancel_initiated_at": created if cancelled else None,
        "processing_status": "ended" if ended else "in_progress",
        "results_url": f"/v1/messages/batches/{batch.id}/results" if ended else None,
        "request_counts": {
            "processing": len(batch.requests) - len(results),
            "succeeded": good,
            "errored": len(results) - good - unrun,
            "canceled": unrun * cancelled,
            "expired": unrun * (not cancelled),
        },
    }


def _page(request: web.Request, batches: list[FakeBatch]) -> web.Response:
    after, names = (
        request.query.get("after") or request.query.get("after_id"),
        [batch.id for batch in batches],
    )
    rest, size = batches[names.index(after) + 1 if after else 0 :], int(request.query.get("limit", 20))
    ends = {"first_id": rest[0].id, "last_id": rest[:size][-1].id} if rest else {}
    return web.json_response(
        {"object": "list", "data": [*map(_described, rest[:size])], "has_more": len(rest) > size, **ends}
    )


def _openai_line(batch: FakeBatch, name: str) -> Body:
    if result := batch.results[name]:
        return {"custom_id": name, "response": {"status_code": result[0], "body": result[1]}, "error": None}
    return {
        "custom_id": name,
        "response": None,
        "error": {"code": f"batch_{batch.status}", "message": "Not run."},
    }


def _anthropic_line(batch: FakeBatch, name: str) -> Body:
    outcome: dict[str, Any] = {"type": "canceled" if batch.status == "cancelled" else "expired"}
    if result := batch.results[name]:
        outcome = (
            {"type": "succeeded", "message": result[1]}
            if result[0] == 200
            else {"type": "errored", "error": result[1]}
        )
    return {"custom_id": name, "result": outcome}


def _jsonl(lines: list[Body]) -> str:
    return "".join(f"{json.dumps(line, ensure_ascii=False)}\n" for line in lines)


def _error(status: int, message: str) -> web.Response:
    return web.json_response(
        {"type": "error", "error": {"type": "invalid_request_error", "message": message}}, status=status
    )
