"""Why a request brought no reply, and what the sweep should do about it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from pipeline.core.redaction import redact
from pipeline.core.tools import clip
from pipeline.models.complaints import Complaint
from pipeline.models.dialects import Kind

MAX_MESSAGE = 1000
MAX_RETRY_AFTER = 3600.0


@dataclass(frozen=True)
class Failure:
    """`fatal` stops the sweep and `invalid` fails the run; the other kinds are retried.

    `maybe_billed` is False only after a definite rejection, or if no connection was made.
    `limits` is as in a Reply. `server_error` marks a whole response with a status of 500 or more.
    """

    kind: Kind
    message: str
    maybe_billed: bool = False
    retry_after: float | None = None
    limits: Mapping[str, float] = field(default_factory=dict, compare=False)
    server_error: bool = field(default=False, compare=False)


def rejection(
    status: int, complaint: Complaint, text: str, headers: Mapping[str, str], now: float
) -> Failure:
    """The failure that an HTTP error stands for. `text` is its body."""
    wait = _retry_after(headers, text, now)
    # A gateway's error says nothing of what the model behind it did, so only 503 and 529 count as refusals.
    billed = status == 408 or status == 499 or (status >= 500 and status not in (503, 529))
    message = shown(f"HTTP {status}: {complaint.words or text.strip() or '(no message)'}")
    return Failure(_kind(status, complaint, wait), message, billed, wait, server_error=status >= 500)


def shown(text: str) -> str:
    return clip(redact(text), MAX_MESSAGE).encode(errors="replace").decode()


def _kind(status: int, complaint: Complaint, wait: float | None) -> Kind:
    # A rate limit's message may mention quotas and plans. If it names a short wait, it will pass.
    if status == 429 and not complaint.certain and wait is not None and wait <= 120:
        return "rate_limit"
    if complaint.meaning in ("rate_limit", "transient", "fatal", "invalid"):
        return complaint.meaning
    if status == 429:
        return "rate_limit"
    if status < 400 or status in (401, 402, 403, 404, 405, 407, 410, 501):
        return "fatal"
    return "transient" if status >= 500 or status in (408, 409, 425, 499) else "invalid"


def _retry_after(headers: Mapping[str, str], text: str, now: float) -> float | None:
    in_body = re.search(r'"retryDelay":\s*"([\d.]+)s"', text)
    sources = (
        (headers.get("retry-after-ms"), 0.001),
        (headers.get("retry-after"), 1.0),
        (in_body and in_body[1], 1.0),
    )
    for value, unit in sources:
        if not value:
            continue
        try:
            seconds = float(value) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(value).timestamp() - now
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return min(max(seconds, 0.0), MAX_RETRY_AFTER)
    return None
