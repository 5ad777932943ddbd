"""OpenAI's and Anthropic's batch APIs. Creating a batch is not idempotent in either, so nothing here retries.

If other work has filled your OpenAI account's queue, the sweep waits, and it halves a batch that could
never fit. The file of requests is deleted at OpenAI once its batch has ended.
"""

import io
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from pipeline.core.encoding import to_json
from pipeline.core.spec import ModelSpec
from pipeline.models import credentials, proxies, wire
from pipeline.models.failures import shown
from pipeline.models.providers import provider_of

BATCH_HEADERS = (
    "anthropic-version",
    "anthropic-beta",
    "anthropic-workspace-id",
    "openai-organization",
    "openai-project",
)
CLOCK_SKEW_S = 3600
SILENCE_S = 300

_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
}


@dataclass(frozen=True)
class BatchRoute:
    """What the requests of one batch have in common. It holds no key, and is journaled."""

    model: str
    api_base: str | None
    api_key_env: str | None
    url: str
    headers: tuple[tuple[str, str], ...]

    @classmethod
    def from_json(cls, text: str) -> "BatchRoute":
        stored = json.loads(text)
        return cls(**stored | {"headers": tuple(map(tuple, stored["headers"]))})


@dataclass(frozen=True)
class Packed:
    route: BatchRoute
    body: str


@dataclass(frozen=True)
class BatchEnding:
    """`results` holds a status and a body by each request's ID, or None for one that was not run and is free.

    If the batch is `whole`, a request that it does not mention may have been billed. It is `short` if it has
    fewer replies than the provider counts. `queue_tokens` is the size of the account's queue, if the batch found no
    room in it. If the provider was only `busy`, the same batch may be sent again.
    """

    results: Mapping[str, tuple[int, str] | None] = field(default_factory=dict)
    whole: bool = False
    short: bool = False
    cancelled: bool = False
    too_large: bool = False
    queue_tokens: int | None = None
    busy: bool = False
    error: str = ""


class BatchRefused(Exception):
    """A definite answer, by which nothing was created."""

    def __init__(self, status: int, text: str) -> None:
        super().__init__(shown(f"HTTP {status}: {wire.at(wire.parse(text), 'error', 'message') or text}"))
        self.status = status


class BatchUnanswered(Exception):
    """Nobody knows whether the request took effect."""


class BatchApi(ABC):
    most_requests: int
    most_bytes: int
    labelled: bool
    """Whether `find` is sure of what it finds."""

    def __init__(self, route: BatchRoute) -> None:
        self._route = route
        model = ModelSpec(
            name=route.model, id=route.model, api_base=route.api_base, api_key_env=route.api_key_env
        )
        self._key = credentials.api_key(model)
        proxies.exempt_this_machine(route.api_base)

    @abstractmethod
    async def upload(self, bodies: Mapping[str, str]) -> str:
        """What `create` takes. This costs nothing."""

    @abstractmethod
    async def create(self, label: str, uploaded: str) -> str: ...

    @abstractmethod
    async def find(self, label: str, count: int, sent: float) -> list[str]:
        """The batches that may be the one whose ID was never learnt."""

    @abstractmethod
    async def ending(self, batch: str) -> BatchEnding | None: ...

    @abstractmethod
    async def cancel(self, batch: str) -> None: ...

    @abstractmethod
    def _authority(self) -> dict[str, str]: ...

    async def _send(self, method: str, url: str, **content: Any) -> str:
        import aiohttp

        from pipeline.models import connections

        headers = {**dict(self._route.headers), **self._authority()}
        headers |= {"Content-Type": "application/json"} if isinstance(content.get("data"), str) else {}
        timeout = aiohttp.ClientTimeout(sock_connect=connections.CONNECT_S, sock_read=SILENCE_S)
        try:
            async with (await connections.session()).request(
                method,
                url,
                headers=headers,
                proxy=connections.proxy_for(url),
                timeout=timeout,
                # aiohttp withholds only Authorization from another host.
                allow_redirects=method == "GET" and "x-api-key" not in headers,
                **content,
            ) as response:
                text = await response.text(encoding="utf-8", errors="replace")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise BatchUnanswered(shown(f"{type(error).__name__}: {error}")) from error
        if response.status >= 500 or response.status in (408, 409):
            raise BatchUnanswered(shown(f"HTTP {response.status}: {text}"))
        if response.status >= 300:
            raise BatchRefused(response.status, text)
        return text

    async def _object(self, method: str, url: str, needed: str = "id", **content: Any) -> dict[str, Any]:
        text = await self._send(method, url, **content)
        if wire.at(found := wire.parse(text), needed) is None:
            raise BatchUnanswered(shown(f"The response has no {needed}: {text}"))
        return dict(found)

    async def _lines(self, url: str) -> list[dict[str, Any]]:
        lines = [wire.parse(line) for line in (await self._send("GET", url)).split("\n") if line.strip()]
        if not all(wire.at(line, "custom_id") for line in lines):
            raise BatchUnanswered("A line of the results is cut short, or is no result.")
        return lines

    async def _newest_first(self, url: str, cursor: str) -> AsyncIterator[dict[str, Any]]:
        after: dict[str, str] = {}
        while True:
            page = await self._object("GET", url, "data", params={"limit": 100, **after})
            for batch in page["data"]:
                yield batch
            if not (page.get("has_more") and page["data"]):
                return
            after = {cursor: page["data"][-1]["id"]}


class OpenAIBatches(BatchApi):
    most_requests, most_bytes, labelled = 50_000, 200_000_000, True

    def __init__(self, route: BatchRoute) -> None:
        super().__init__(route)
        self._base = route.url.removesuffix("/chat/completions").removesuffix("/responses")
        self._endpoint = f"/v1{route.url.removeprefix(self._base)}"

    async def upload(self, bodies: Mapping[str, str]) -> str:
        import aiohttp

        lines = (
            f'{{"custom_id":"{name}","method":"POST","url":"{self._endpoint}","body":{body}}}\n'
            for name, body in bodies.items()
        )
        form = aiohttp.FormData({"purpose": "batch"})
        form.add_field("file", io.BytesIO("".join(lines).encode()), filename="matchrep.jsonl")
        return str((await self._object("POST", f"{self._base}/files", data=form))["id"])

    async def create(self, label: str, uploaded: str) -> str:
        batch = {
            "input_file_id": uploaded,
            "endpoint": self._endpoint,
            "completion_window": "24h",
            "metadata": {"matchrep": label},
        }
        return str((await self._object("POST", f"{self._base}/batches", json=batch))["id"])

    async def find(self, label: str, count: int, sent: float) -> list[str]:
        async for batch in self._newest_first(f"{self._base}/batches", "after"):
            if wire.at(batch, "metadata", "matchrep") == label:
                return [batch["id"]]
            if batch["created_at"] < sent - CLOCK_SKEW_S:
                break
        return []

    async def ending(self, batch: str) -> BatchEnding | None:
        state = await self._object("GET", f"{self._base}/batches/{batch}", "status")
        if state["status"] not in ("completed", "expired", "cancelled", "failed"):
            return None
        results: dict[str, tuple[int, str] | None] = {}
        for file in filter(None, (state.get("error_file_id"), state.get("output_file_id"))):
            for line in await self._lines(f"{self._base}/files/{file}/content"):
                results[line["custom_id"]] = _openai_result(line)
        errors = wire.objects(wire.at(state, "errors", "data")) if state["status"] == "failed" else []
        complaint = str(wire.at(errors, 0, "message") or "It gives no reason.")
        queue = re.search(r"Limit: (\d[\d,]*) enqueued tokens", complaint)
        if uploaded := state.get("input_file_id"):
            with suppress(
                BatchRefused, BatchUnanswered
            ):  # Otherwise the prompts would lie there for 30 days.
                await self._send("DELETE", f"{self._base}/files/{uploaded}")
        return BatchEnding(
            results,
            whole=state["status"] == "completed",
            short=_is_short(results, wire.at(state, "request_counts", "completed")),
            cancelled=state["status"] == "cancelled",
            too_large=any(
                error.get("code") in ("token_limit_exceeded", "request_limit_exceeded") for error in errors
            ),
            queue_tokens=int(queue[1].replace(",", "")) if queue else None,
            error=shown(complaint) if state["status"] == "failed" else "",
        )

    async def cancel(self, batch: str) -> None:
        await self._send("POST", f"{self._base}/batches/{batch}/cancel")

    def _authority(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self._key}"}


class AnthropicBatches(BatchApi):
    most_requests, most_bytes, labelled = 100_000, 256_000_000, False

    async def upload(self, bodies: Mapping[str, str]) -> str:
        requests = ",".join(f'{{"custom_id":"{name}","params":{body}}}' for name, body in bodies.items())
        return f'{{"requests":[{requests}]}}'

    async def create(self, label: str, uploaded: str) -> str:
        return str((await self._object("POST", f"{self._route.url}/batches", data=uploaded))["id"])

    async def find(self, label: str, count: int, sent: float) -> list[str]:
        found = []
        async for batch in self._newest_first(f"{self._route.url}/batches", "after_id"):
            if datetime.fromisoformat(batch["created_at"]).timestamp() < sent - CLOCK_SKEW_S:
                break
            if sum(batch["request_counts"].values()) == count:
                found.append(batch["id"])
        return found

    async def ending(self, batch: str) -> BatchEnding | None:
        state = await self._object("GET", f"{self._route.url}/batches/{batch}", "processing_status")
        if state["processing_status"] != "ended":
            return None
        # Not at `results_url`, which would send the key past a gateway.
        lines = await self._lines(f"{self._route.url}/batches/{batch}/results")
        results = {line["custom_id"]: _anthropic_result(line["result"]) for line in lines}
        short = _is_short(results, wire.at(state, "request_counts", "succeeded"))
        return BatchEnding(results, whole=True, short=short, cancelled=bool(state.get("cancel_initiated_at")))

    async def cancel(self, batch: str) -> None:
        await self._send("POST", f"{self._route.url}/batches/{batch}/cancel")

    def _authority(self) -> dict[str, str]:
        token = os.environ.get("ANTHROPIC_AUTH_TOKEN", "").strip()
        return {"x-api-key": self._key} if self._key else {"Authorization": f"Bearer {token}"}


def _is_short(results: Mapping[str, tuple[int, str] | None], replies: int | None) -> bool:
    return sum(result[0] < 300 for result in results.values() if result) < (replies or 0)


def _openai_result(line: Mapping[str, Any]) -> tuple[int, str] | None:
    if response := line.get("response"):
        return response["status_code"], to_json(response["body"])
    if wire.at(line, "error", "code") in ("batch_expired", "batch_cancelled"):
        return None
    status = 408 if wire.at(line, "error", "code") == "request_timeout" else 400
    return status, to_json({"error": line.get("error")})


def _anthropic_result(result: Mapping[str, Any]) -> tuple[int, str] | None:
    if result["type"] == "succeeded":
        return 200, to_json(result["message"])
    if result["type"] == "errored":
        return _STATUSES.get(wire.at(result, "error", "error", "type"), 500), to_json(result["error"])
    return None


def api_of(route: BatchRoute) -> BatchApi:
    return AnthropicBatches(route) if provider_of(route.model) == "anthropic" else OpenAIBatches(route)
