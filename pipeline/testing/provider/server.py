"""The HTTP server: keys, rate limits, faults, delays, the bill and the log."""

import asyncio
import json
import math
import random
import socket
import threading
import time
import traceback
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from pipeline.core.records import Usage
from pipeline.core.scripted import Action, Policy
from pipeline.testing.provider import anthropic, chat, ollama, responses
from pipeline.testing.provider.allowance import Allowances
from pipeline.testing.provider.batches import BatchService
from pipeline.testing.provider.conversation import Body, Rejected, validate
from pipeline.testing.provider.meter import DEFAULT_PRICES, Meter, billed_answer
from pipeline.testing.provider.playing import play

FAULTS = ("429", "500", "503", "529", "hang", "cut", "garbage")
"""429, 503 and 529 are refusals and cost nothing. After the others the lost reply is billed."""

_FACTORS = {"priority": 2.0, "flex": 0.5, "us": 1.1}
_FORMATS = {
    "completions": (chat.read, chat.write),
    "responses": (responses.read, responses.write),
    "messages": (anthropic.read, anthropic.write),
    "chat": (ollama.read, ollama.write),
}


@dataclass(frozen=True)
class Raw:
    """An exact response for `script`: JSON data, or text that is sent as it is. `cost` is billed."""

    body: Body | str
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    cost: float = 0.0


@dataclass
class Logged:
    """One request. `status` is 0 if it got none, and `fingerprint` is the same for the same conversation."""

    path: str
    time: float
    body: Body = field(default_factory=dict)
    fingerprint: str = ""
    status: int = 0
    fault: str | None = None
    cost: float = 0.0
    usage: Usage = field(default_factory=Usage)
    batched: bool = False


@dataclass(kw_only=True, eq=False)
class FakeProvider:
    """Speaks OpenAI's chat and Responses APIs, Anthropic's and Ollama's, at `url`, while it is entered.

    `prices` are USD per million tokens; `overbill` multiplies the tokens that it reports and bills.
    `delay` is seconds, or a range. `rpm` is a token bucket that holds one second's requests.
    A `hang` ends with a cut connection after `hang_s` seconds. Settings may be changed while it runs.

    `service_tier` and `inference_geo` are the account's defaults, for a request that names none. On OpenAI's
    APIs "priority" doubles the bill and "flex" halves it, unless `flex` is off, and on Anthropic's "us" adds a tenth.
    `batches` holds the settings of both batch APIs, which bill half.

    `tpm` limits tokens by the minute: on OpenAI's APIs the larger of each request's input and `max_tokens`, and
    on Anthropic's the input that is not read from the cache, beside `output_tpm`. Headers state both.

    It rejects malformed histories, simulates caches and rate limits, and keeps its own bill by default at
    Claude Haiku 4.5's price: 1, 5 and 0.1 USD per million input, output and cached tokens. In a test, enter
    it with a `policy`, and add its `overrides` to your study's. It keeps a `bill` and a log of `requests`,
    and `script(…)` sets its next replies or errors.
    """

    policy: Policy | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    prices: Mapping[str, float] = field(default_factory=lambda: dict(DEFAULT_PRICES))
    delay: float | tuple[float, float] = 0.0
    rpm: float | None = None
    api_key: str | None = None
    overbill: float = 1.0
    fault_rate: float = 0.0
    faults: Sequence[str | int] = FAULTS
    retry_after: float | None = 0.1
    hang_s: float = 2.0
    context_window: int | None = None
    bytes_per_token: float = 4.0
    seed: int = 0
    port: int = 0
    keep_log: bool = True
    service_tier: str = "default"
    inference_geo: str = "global"
    tpm: float | None = None
    output_tpm: float | None = None
    flex: bool = True
    batches: BatchService = field(default_factory=BatchService)

    def __post_init__(self) -> None:
        if unknown := set(map(str, self.faults)) - set(FAULTS):
            raise ValueError(f"Unknown faults {sorted(unknown)}. Choose from: {', '.join(FAULTS)}.")
        self.bill = 0.0
        self.requests: list[Logged] = []
        self.in_flight = self.peak_in_flight = 0
        self._counts: Counter[str] = Counter()
        self._attempts: Counter[str] = Counter()
        self._script: deque[Action | Raw | str] = deque()
        self._meter = Meter(self.prices, self.bytes_per_token)
        self._bucket_full_at = 0.0
        self._allowances = Allowances()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}/v1"

    @property
    def overrides(self) -> list[str]:
        """The overrides that point a study's models at this server, at its prices."""
        return [f"model.api_base={self.url}", *(f"model.price.{k}={usd}" for k, usd in self.prices.items())]

    def script(self, *steps: Action | Raw | str) -> None:
        """Answer the next valid requests with these, in order: actions, exact responses or faults' names.

        An action's arguments may be a string, which is sent as it is. An exact response is also
        given on a route that this server does not speak, such as Gemini's.
        """
        self._script.extend(steps)

    def stats(self) -> dict[str, float]:
        return {
            "bill": self.bill,
            "in_flight": self.in_flight,
            "peak_in_flight": self.peak_in_flight,
            **self._counts,
        }

    def __enter__(self) -> Self:
        listener = socket.create_server(("127.0.0.1", self.port), backlog=4096)
        self.port = listener.getsockname()[1]
        self._loop = asyncio.new_event_loop()
        self._stop = asyncio.Event()
        self._thread = threading.Thread(target=self._run, args=(listener,), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", self._handle)
        runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05)
        await runner.setup()
        await web.SockSite(runner, listener, backlog=4096).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _handle(self, request: web.Request) -> web.Response:
        offered = request.headers.get("x-api-key") or request.headers.get("authorization", "").removeprefix(
            "Bearer "
        )
        refusal = (
            None
            if self.api_key in (None, offered)
            else _error(401, f"Incorrect API key provided: {offered}", "invalid_api_key")
        )
        if self.batches.serves(request.path):
            return (
                web.json_response(refusal.body, status=401)
                if refusal
                else await self.batches.handle(request, self._serve_batched)
            )
        if request.method == "GET":
            return web.json_response(self.stats())
        entry = Logged(request.path, time.monotonic())
        response = self._answer(await request.read(), entry, refusal)
        headers = self._allowances.headers(self._limits(request.path), entry.time) | dict(response.headers)
        self.in_flight += 1
        self.peak_in_flight = max(self.peak_in_flight, self.in_flight)
        try:
            if seconds := self._seconds(entry):
                await asyncio.sleep(seconds)
        finally:
            self.in_flight -= 1
        if entry.status == 0 and request.transport:
            request.transport.abort()
        text = response.body if isinstance(response.body, str) else json.dumps(response.body)
        return web.Response(
            text=text, status=response.status, headers=headers, content_type="application/json"
        )

    def _serve_batched(self, path: str, body: Body) -> tuple[int, Body]:
        response = self._answer(json.dumps(body).encode(), Logged(path, time.monotonic(), batched=True))
        return response.status, response.body if isinstance(response.body, dict) else {"text": response.body}

    def _answer(self, content: bytes, entry: Logged, refusal: Raw | None = None) -> Raw:
        self._counts["requests"] += 1
        if self.keep_log:
            self.requests.append(entry)
        try:
            response = refusal or self._decide(content, entry)
        except Exception:
            response = _error(400, f"The fake provider's policy failed: {traceback.format_exc(limit=-2)}")
        entry.cost += response.cost * (0.5 * (response.status == 200) if entry.batched else 1)
        self.bill += entry.cost
        entry.status = 0 if entry.fault in ("hang", "cut") else response.status
        self._counts[f"status_{entry.status}"] += 1
        return response

    def _decide(self, content: bytes, entry: Logged) -> Raw:
        route = entry.path.rpartition("/")[2]
        if route not in _FORMATS:
            if self._script and isinstance(exact := self._script[0], Raw):
                self._script.popleft()
                entry.body = json.loads(content)
                return exact
            return _error(404, f"There is no route {entry.path}.")
        read, write = _FORMATS[route]
        try:
            entry.body = json.loads(content)
            conversation = read(entry.body)
            validate(conversation)
            prefixes = self._meter.prefixes(conversation)
        except (Rejected, ValueError, LookupError, TypeError, AttributeError) as error:
            return _error(400, f"Invalid request: {error}")
        entry.fingerprint, length = prefixes[-1]
        if self.context_window and length > self.context_window:
            if not conversation.truncates:
                return _error(400, f"prompt is too long: {length} tokens", "context_length_exceeded")
            prefixes[-1] = entry.fingerprint, self.context_window
        limits = {} if entry.batched else self._limits(entry.path)
        asked = length, conversation.max_tokens or 0
        if max(asked) > limits.get("tokens", math.inf):
            return _error(429, "Request too large for this limit on tokens per min.", "rate_limit_exceeded")
        if wait := not entry.batched and (
            self._rate_limited(entry.time) or self._allowances.wait(limits, *asked, entry.time)
        ):
            return _refusal(429, None if self.retry_after is None else math.ceil(wait))
        step = self._script.popleft() if self._script else self._drawn_fault(entry.fingerprint)
        if isinstance(step, Raw):
            return step
        entry.fault = step if isinstance(step, str) else None
        if entry.fault in ("429", "503", "529"):
            return _refusal(int(entry.fault), self.retry_after if entry.fault == "429" else None)
        action = (
            step
            if isinstance(step, Action)
            else play(conversation, self.policy, self.options, entry.fingerprint)
        )
        answer = billed_answer(self._meter, conversation, action, prefixes, self.overbill)
        answer.tier = self._tier(route, entry)
        answer.cost *= _FACTORS.get(answer.tier, 1.0)
        entry.usage = answer.usage
        self._allowances.served(limits, answer.usage)
        self._counts.update(input_tokens=answer.usage.input_tokens, cached_tokens=answer.usage.cached_tokens)
        if entry.fault == "500":
            return Raw(_error(500, "The server had an error.", "api_error").body, 500, cost=answer.cost)
        return Raw("<html>Bad gateway</html>" if entry.fault else write(entry.body, answer), cost=answer.cost)

    def _limits(self, path: str) -> dict[str, float]:
        limits = (
            {"input": self.tpm, "output": self.output_tpm}
            if path.endswith("/messages")
            else {"tokens": self.tpm}
        )
        return {name: limit for name, limit in limits.items() if limit}

    def _tier(self, route: str, entry: Logged) -> str:
        if route == "messages":
            return str(entry.body.get("inference_geo", self.inference_geo))
        asked = entry.body.get("service_tier", "auto")
        served = self.service_tier if asked == "auto" else asked
        return (
            "default"
            if route == "chat" or entry.batched or (served == "flex" and not self.flex)
            else str(served)
        )

    def _rate_limited(self, now: float) -> float:
        if not self.rpm:
            return 0.0
        interval = 60 / self.rpm
        full_at = max(self._bucket_full_at, now) + interval
        if (wait := full_at - now - max(1.0, interval)) > 1e-9:
            return wait
        self._bucket_full_at = full_at
        return 0.0

    def _drawn_fault(self, fingerprint: str) -> str | None:
        if not self.fault_rate:
            return None
        self._attempts[fingerprint] += 1
        rng = random.Random(f"{self.seed} {fingerprint} {self._attempts[fingerprint]}")
        return str(rng.choice(self.faults)) if rng.random() < self.fault_rate else None

    def _seconds(self, entry: Logged) -> float:
        if entry.fault == "hang":
            return self.hang_s
        if entry.status >= 400:
            return 0.0
        if isinstance(self.delay, int | float):
            return self.delay
        return random.Random(f"{self.seed} delay {entry.fingerprint}").uniform(*self.delay)


def _error(status: int, message: str, code: str = "invalid_request_error") -> Raw:
    return Raw({"type": "error", "error": {"type": code, "code": code, "message": message}}, status)


def _refusal(status: int, retry_after: float | None) -> Raw:
    message, code = (
        ("Rate limit reached.", "rate_limit_error") if status == 429 else ("Overloaded.", "overloaded_error")
    )
    return Raw(
        _error(status, message, code).body, status, {"retry-after": f"{retry_after:g}"} if retry_after else {}
    )
