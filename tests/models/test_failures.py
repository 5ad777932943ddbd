import pytest

from pipeline.models import complaints, failures


def rejection(status, text, headers, now):
    return failures.rejection(status, complaints.read(status, text), text, headers, now)


@pytest.mark.parametrize(
    ("status", "text", "kind"),
    [
        (429, "Rate limit reached on tokens per min (TPM). Please try again in 2s.", "rate_limit"),
        (429, "You exceeded your current quota. insufficient_quota", "fatal"),
        (429, "Request too large for gpt-6-luna in organization o on tokens per min (TPM)", "fatal"),
        (429, "Rate limit exceeded: free-models-per-day", "fatal"),
        (429, 'You exceeded your current quota. PerMinute "retryDelay": "7s"', "rate_limit"),
        (400, "Your credit balance is too low to access the API.", "fatal"),
        (402, "Pay first.", "fatal"),
        (404, "model: claude-zzz", "fatal"),
        (400, "Unsupported parameter: 'temperature'", "fatal"),
        (400, "API key not valid. Please pass a valid API key.", "fatal"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice', "fatal"),
        (400, "messages.3: unexpected tool_use_id", "invalid"),
        (502, "<html>", "transient"),
    ],
)
def test_errors_are_sorted_by_what_would_help(status, text, kind):
    failure = rejection(status, text, {}, now=0)
    assert (failure.kind, failure.message, failure.maybe_billed) == (
        kind,
        f"HTTP {status}: {text}",
        status == 502,
    )


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": "3"}, 3),
        ({"retry-after": "3", "retry-after-ms": "2500"}, 2.5),
        ({"retry-after": "Thu, 01 Jan 1970 00:02:00 GMT"}, 20),
        ({"retry-after": "-5"}, 0),
        ({"retry-after": "1e9"}, 3600),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "soon"}, None),
    ],
)
def test_retry_after_in_each_spelling(headers, seconds):
    assert rejection(429, "", headers, now=100).retry_after == seconds


def test_a_long_message_is_cut():
    assert len(rejection(500, "x" * 10**6, {}, now=0).message) < 1100


def test_a_rate_limit_is_never_taken_for_an_outcome():
    words = "Please reduce the length of the messages."
    assert [complaints.read(status, words).outcome for status in (400, 429)] == ["context_overflow", None]


@pytest.mark.parametrize(
    "text",
    [
        "Your prepayment credits are depleted. Manage your billing.",
        f"Request too large for model `{'vendor/long-name-' * 9}` in organization `o` on tokens per minute (TPM)",
    ],
)
def test_what_waiting_cannot_mend_stops_the_sweep_even_if_a_wait_is_named(text):
    assert rejection(429, text, {"retry-after": "2"}, now=0).kind == "fatal"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("Invalid prompt: we've limited access to this content for safety reasons.", "refusal"),
        ("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", "context_overflow"),
    ],
)
def test_what_the_model_did_is_an_outcome_in_any_providers_words(text, outcome):
    assert complaints.read(400, text).outcome == outcome
