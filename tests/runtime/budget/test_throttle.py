"""The throttle against simulated providers, in simulated time.

The adaptive rule was tuned on seeds 0 to 2, so no test uses those. The bounds are close to the worst
cases that were measured on other seeds again.
"""

import heapq
import itertools
import math
import random
from collections import deque

import pytest

from pipeline.core.records import Usage
from pipeline.models.failures import Failure
from pipeline.runtime.budget.throttle import Throttle
from pipeline.runtime.budget.token_limits import Demand

FIRST_SEED = 7000
DEMAND, USAGE = Demand(500, 500), Usage(80, output_tokens=20)


def bucket(rpm, burst):
    """Each limiter returns 0 to accept a request, or the seconds until it would."""
    level, then = burst, 0.0

    def admit(now):
        nonlocal level, then
        level, then = min(burst, level + (now - then) * rpm / 60), now
        if level < 1:
            return (1 - level) * 60 / rpm
        level -= 1
        return 0

    return admit


def window(rpm, seconds):
    accepted = deque()

    def admit(now):
        while accepted and accepted[0] <= now - seconds:
            accepted.popleft()
        if len(accepted) >= rpm * seconds / 60:
            return accepted[0] + seconds - now
        accepted.append(now)
        return 0

    return admit


def sweep(
    throttle,
    admit,
    *,
    callers=200,
    seconds=150,
    latency=1.0,
    header=True,
    strays=0.0,
    errors=0.0,
    seed=FIRST_SEED,
    demand=DEMAND,
    usage=USAGE,
    limits=None,
):
    """Callers that loop for ever, over a network that jitters. Returns the accepted and the refused times.

    Every response states the `limits` in its headers.
    """
    rng, order = random.Random(seed), itertools.count()
    events, accepted, refused = [], [], []
    waiting, awake = callers, True

    def after(delay, *event):
        heapq.heappush(events, (now + delay, next(order), *event))

    now = 0.0
    after(0, "wake", None, None)
    while events and now < seconds:
        now, _, kind, booking, failure = heapq.heappop(events)
        if kind == "arrive":
            luck = rng.random()
            if wait := 1 if luck < strays else 0 if luck < strays + errors else admit(now):
                refused.append(now)
                after(
                    0.02,
                    "end",
                    booking,
                    Failure("rate_limit", "", False, math.ceil(wait) if header else None, limits or {}),
                )
            elif luck < strays + errors:
                after(0.02, "end", booking, Failure("transient", "", True))
            else:
                accepted.append(now)
                after(latency * rng.uniform(0.5, 1.5), "end", booking, None)
        elif kind == "end" and failure:
            throttle.failed(booking, failure, now)
            after(failure.retry_after or rng.random(), "ready", None, None)
        elif kind == "end":
            throttle.answered(booking, usage)
            throttle.learn(limits or {})
            after(0, "ready", None, None)
        waiting += kind == "ready"
        awake &= kind != "wake"
        while waiting and not (delay := throttle.delay(demand, now)):
            waiting -= 1
            after(rng.uniform(0.01, 0.05), "arrive", throttle.started(demand, now), None)
        if waiting and not awake and delay < math.inf:
            awake = True
            after(min(delay, 0.5) + rng.uniform(0, 0.005), "wake", None, None)
    return accepted, refused


LIMITERS = {
    "bucket of 3": lambda: bucket(600, 3),
    "bucket of 10": lambda: bucket(600, 10),
    "bucket of 60": lambda: bucket(600, 60),
    "window of 1 s": lambda: window(600, 1),
    "window of 10 s": lambda: window(600, 10),
    "window of 60 s": lambda: window(600, 60),
}


@pytest.mark.parametrize("limiter", LIMITERS)
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("rpm", "limits", "used", "tolerated"),
    [(600, None, 0.95, 0.01), (None, {"requests": 600}, 0.92, 0.03), (None, None, 0.9, 0.1)],
    ids=["given", "in headers", "unknown"],
)
def test_a_limit_of_600_a_minute_is_used_and_seldom_hit(limiter, header, rpm, limits, used, tolerated):
    for seed, (seconds, latency) in enumerate([(120, 0.05), (150, 1), (180, 10)], FIRST_SEED):
        setting = {"header": header, "seconds": seconds, "latency": latency, "seed": seed, "limits": limits}
        accepted, refused = sweep(Throttle(rpm, None), LIMITERS[limiter](), **setting)
        assert len(accepted) >= used * 10 * seconds
        assert len(refused) < tolerated * (len(accepted) + len(refused))


@pytest.mark.parametrize("limit", [30, 6000])
def test_other_limits_are_found_too(limit):
    accepted, refused = sweep(
        Throttle(), bucket(limit, max(2, limit / 60)), seconds=900 if limit < 100 else 120, header=False
    )
    assert len(accepted) >= 0.85 * limit * (15 if limit < 100 else 2)
    assert len(refused) < 0.2 * len(accepted)


def test_a_stated_limit_that_is_too_high_is_corrected():
    accepted, refused = sweep(Throttle(3000, None), bucket(600, 10))
    assert len(accepted) >= 0.9 * 1500
    assert len(refused) < 0.1 * (len(accepted) + len(refused))


def test_a_provider_that_never_refuses_gets_1500_calls_within_four_seconds():
    accepted, _ = sweep(Throttle(), lambda now: 0, callers=1500, latency=30, seconds=10)
    assert len(accepted) == 1500
    assert accepted[-1] < 4


@pytest.mark.parametrize(("strays", "errors", "kept"), [(0.03, 0.17, 0.95), (0.1, 0.1, 0.9), (0.2, 0, 0.5)])
@pytest.mark.parametrize("callers", [8, 200])
def test_random_failures_do_not_make_it_collapse(strays, errors, kept, callers):
    class Unthrottled(Throttle):
        def delay(self, demand, now):
            return 0

    faults = {"strays": strays, "errors": errors, "callers": callers, "seconds": 90}
    possible, _ = sweep(Unthrottled(), lambda now: 0, **faults)
    accepted, _ = sweep(Throttle(), lambda now: 0, **faults)
    assert len(accepted) >= kept * len(possible)


def test_it_recovers_after_a_minute_of_refusals():
    accepted, _ = sweep(Throttle(), lambda now: 10 < now < 70, header=False, seconds=130, callers=50)
    assert sum(time > 110 for time in accepted) >= 0.9 * 50 * 20


def test_retry_after_holds_back_the_whole_model():
    throttle, small = Throttle(600, None), Demand(5, 5)
    throttle.failed(throttle.started(small, 0.0), Failure("rate_limit", "", False, 20), 0.5)
    assert throttle.delay(small, 1.0) == pytest.approx(19.5)
    assert throttle.delay(small, 20.5) == 0


def test_a_call_larger_than_the_token_limit_goes_alone():
    throttle, large = Throttle(None, 1000), Demand(4000, 1000)
    assert throttle.delay(large, 0.0) == 0
    booking = throttle.started(large, 0.0)
    assert throttle.delay(large, 1.0) == math.inf
    throttle.answered(booking, Usage(2000))
    assert throttle.delay(large, 2.0) == pytest.approx(59)
    assert throttle.delay(large, 61.0) == 0


def test_tokens_per_minute_are_used_but_not_passed():
    accepted, _ = sweep(Throttle(None, 30_000), lambda now: 0, seconds=300, latency=5)
    busiest = max(sum(start <= time < start + 59.9 for time in accepted) for start in accepted)
    assert busiest * 100 <= 30_000
    assert len(accepted) * 100 >= 0.9 * 5 * 30_000


@pytest.mark.parametrize("latency", [2, 90])
@pytest.mark.parametrize(("tpm", "limits"), [(500_000, None), (None, {"tokens": 500_000})])
def test_openai_counts_max_tokens_however_short_the_replies_are(tpm, limits, latency):
    call = {"demand": Demand(8000, 16_384), "usage": Usage(2000, output_tokens=300), "limits": limits}
    # 500,000 tokens hold 30 calls of 16,384.
    accepted, refused = sweep(
        Throttle(None, tpm, "asked"), window(30, 60), seconds=599, latency=latency, **call
    )
    assert len(accepted) >= 0.9 * 300
    assert len(refused) <= (0 if tpm else 10)


def test_only_openai_counts_a_refused_request():
    for counting, wait in (("asked", 59), ("apart", 0), ("used", 0)):
        throttle, demand = Throttle(None, 1000, counting), Demand(100, 600)
        throttle.failed(throttle.started(demand, 0.0), Failure("rate_limit", ""), 0.1)
        assert throttle.delay(demand, 2.0) == pytest.approx(wait)


@pytest.mark.parametrize(
    ("limits", "calls"),
    [({"input": 100_000, "output": 10**6}, 100), ({"input": 10**6, "output": 20_000}, 40)],
)
def test_anthropic_counts_input_and_output_apart_and_neither_cache_reads_nor_max_tokens(limits, calls):
    call = {
        "demand": Demand(52_000, 16_384),
        "usage": Usage(50_000, 49_000, output_tokens=500),
        "limits": limits,
    }
    accepted, refused = sweep(
        Throttle(counting="apart"), bucket(calls, calls), seconds=599, latency=5, **call
    )
    assert len(accepted) >= 0.9 * 10 * calls
    assert len(refused) < 0.02 * len(accepted)


def test_a_providers_limit_never_raises_the_users():
    throttle, demand = Throttle(60, 1000), Demand(300, 300)
    throttle.learn({"requests": 10**6, "tokens": 10**9})
    throttle.started(demand, 0.0)
    assert throttle.delay(Demand(1, 1), 0.0) > 0.5
    assert throttle.delay(demand, 5.0) == math.inf
