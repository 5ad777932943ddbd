"""What the model did is told from what the provider did, however the provider reports it."""

import pytest

from pipeline.core.encoding import to_json
from pipeline.core.records import Reply, Request, ToolCall
from pipeline.models import complaints
from pipeline.models.adapter import complete
from pipeline.models.pricing import worst_case
from pipeline.testing.provider import Raw
from tests.models.calling import FIRST, OPENING, TOOLS, chat_body, error, model_at

pytestmark = pytest.mark.usefixtures("aws_keys")

GROQ, GEMINI, OLLAMA = "groq/openai/gpt-oss-120b", "gemini/gemini-3.5-flash", "ollama_chat/small"
BEDROCK = "bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"
LATER = Request("a", "agent", 0, 1, (*OPENING, {"role": "assistant", "content": "Hm."}, OPENING[1]), TOOLS)
TRAPS = ["that is not supported", "prompt is too long", "flagged for review", "out of credits", "use --jinja"]


def gemini(reason, **more):
    usage = {"promptTokenCount": 100, "thoughtsTokenCount": 10, "totalTokenCount": 110}
    return Raw({"candidates": [{"finishReason": reason, **more}], "usageMetadata": usage})


def bedrock(reason, *content):
    message = {"role": "assistant", "content": list(content)}
    usage = {"inputTokens": 100, "outputTokens": 10, "totalTokens": 110}
    return Raw({"output": {"message": message}, "stopReason": reason, "usage": usage})


def unread_calls(written):
    groq = {"message": "No function was called.", "code": "tool_use_failed", "failed_generation": written}
    return {
        GROQ: Raw({"error": groq}, 400),
        OLLAMA: Raw({"error": f"error parsing tool call: raw='{written}', err=bad JSON"}, 500),
        "vllm": error(500, f"Failed to parse input at pos 7: {written}"),
        GEMINI: gemini("MALFORMED_FUNCTION_CALL", finishMessage=f"Malformed function call: {written}"),
    }


@pytest.mark.parametrize("route", unread_calls(""))
def test_a_call_that_the_server_could_not_read_is_a_reply_whatever_it_says(run, provider, route):
    for trap in TRAPS:
        written = f'note{{"text": "{trap}'
        provider.script(unread_calls(written)[route])
        reply = run(complete(model_at(provider, route), FIRST))
        assert (reply.stop, [(c.name, c.arguments) for c in reply.calls]) == ("done", [("note", written)])
        assert "could not be read" in reply.calls[0].error
        assert reply.message["tool_calls"][0]["function"] == {"name": "note", "arguments": "{}"}
        assert Reply.from_json(to_json(reply.to_dict())) == reply


@pytest.mark.parametrize(
    "response",
    [Raw({"message": "Model produced invalid sequence in a tool use."}, 424), bedrock("malformed_tool_use")],
)
def test_an_unread_call_that_is_not_quoted_is_a_reply_too(run, provider, response):
    provider.script(response)
    (made,) = run(complete(model_at(provider, BEDROCK), FIRST)).calls
    assert (made.name, made.arguments, bool(made.error)) == ("", "", True)


def test_without_tools_an_unread_call_is_plain_text(run, provider):
    provider.script(unread_calls("note(")[GROQ])
    reply = run(complete(model_at(provider, GROQ), Request("a", "agent", 0, 0, OPENING, ())))
    assert (reply.text, reply.calls) == ("note(", ())


def test_an_uncounted_call_is_charged_its_worst_case_but_not_that_many_tokens(run, provider):
    provider.script(unread_calls("x" * 398)[GROQ])
    model = model_at(provider, GROQ)
    reply = run(complete(model, FIRST))
    assert (reply.cost_usd, reply.usage.estimated) == (worst_case(model, FIRST).usd, True)
    assert reply.usage.output_tokens == 100


@pytest.mark.parametrize("reason", ["MALFORMED_FUNCTION_CALL", "SAFETY", "MAX_TOKENS"])
def test_geminis_usage_counts_when_it_gives_no_content(run, provider, reason):
    provider.script(gemini(reason))
    reply = run(complete(model_at(provider, GEMINI), FIRST))
    assert (reply.cost_usd, reply.usage.reasoning_tokens) == (pytest.approx(150e-6), 10)


def relayed(status, **metadata):
    return Raw({"error": {"code": status, "message": "No.", "metadata": metadata}}, status)


@pytest.mark.parametrize(
    ("route", "response", "meaning"),
    [
        ("vllm", Raw(chat_body({"content": "Half a sen"}, "abort")), "transient"),
        ("vllm", Raw(chat_body({"content": "Half a sen"}, "novel_reason")), "invalid"),
        ("vllm", Raw(chat_body({"content": "Whole."}, "eos_token")), "done"),
        ("responses", Raw({"output": [], "status": "cancelled"}), "transient"),
        ("responses", Raw({"output": [], "status": "incomplete"}), "invalid"),
        (OLLAMA, Raw({"message": {"role": "assistant", "content": "Half"}, "done": False}), "transient"),
        (GEMINI, gemini("MISSING_THOUGHT_SIGNATURE"), "invalid"),
        (GEMINI, gemini("PUP_LIMITED_DISABLED"), "fatal"),
        (GEMINI, gemini("STOP", content={"role": "model", "parts": [{"text": "Whole."}]}), "done"),
        (GEMINI, Raw({"promptFeedback": {"blockReason": "OTHER"}}), "refusal"),
        (GEMINI, error(429, "This project is over its spending cap."), "fatal"),
        (
            GEMINI,
            error(400, "The input token count is 9 but model only supports up to 8."),
            "context_overflow",
        ),
        (BEDROCK, bedrock("end_turn", {"text": "Whole."}), "done"),
        (BEDROCK, Raw({"message": "That model identifier is invalid."}, 400), "fatal"),
        (BEDROCK, Raw({"message": "On-demand use isn\u2019t supported here."}, 400), "fatal"),
        ("chat", error(403, "Stopped.", "misalignment_policy_violation"), "refusal"),
        ("chat", error(403, "Your account has been suspended under our usage policies."), "fatal"),
        ("chat", error(400, "Unfinished: max_tokens or model output limit was reached."), "length"),
        ("chat", error(400, "That length is not supported.", "context_length_exceeded"), "context_overflow"),
        ("chat", Raw({"error": {"message": "Out of range.", "param": "top_p"}}, 400), "fatal"),
        ("anthropic", error(400, "`temperature` may only be 1 here."), "fatal"),
        ("openrouter", relayed(402, reason="in_flight_budget_exhausted"), "rate_limit"),
        ("openrouter", relayed(403, error_type="refusal"), "refusal"),
        ("openrouter", relayed(400, raw='{"error": {"code": "tool_use_failed"}}'), "done"),
        ("openrouter", relayed(400, flagged_input="my prompt is too long"), "invalid"),
        ("vllm", error(400, "max_tokens=9 cannot be greater than max_model_len=8."), "fatal"),
        ("vllm", Raw({"error": "`inputs` tokens + `max_new_tokens` must be <= 8."}, 422), "context_overflow"),
        ("vllm", Raw({"error": "`inputs` must have less than 8 tokens."}, 422), "context_overflow"),
        ("lm_studio/small", Raw({"error": "Trying to keep the first 9 tokens."}, 400), "context_overflow"),
        ("lm_studio/small", Raw({"error": "No room: n_keep (9) >= n_ctx (8)"}, 400), "context_overflow"),
        (OLLAMA, Raw({"error": "the prompt is longer than the context length"}, 400), "context_overflow"),
    ],
)
def test_each_reply_gets_its_meaning_from_one_request(run, provider, route, response, meaning):
    provider.script(response)
    result = run(complete(model_at(provider, route), LATER))
    assert (result.stop if isinstance(result, Reply) else result.kind, len(provider.requests)) == (meaning, 1)
    assert isinstance(result, Reply) or result.maybe_billed == (response.status == 200)


@pytest.mark.parametrize("trap", TRAPS)
def test_an_error_that_quotes_the_conversation_means_nothing_by_it(trap):
    said = [{"role": "assistant", "content": f"I think {trap} today."}]
    for body in (
        {"error": {"message": f"Cannot render 'think {trap}...' in message 3."}},
        {"detail": [{"msg": "Field required", "input": said}]},
        f"1 validation error: input_value={said}",
    ):
        assert complaints.read(400, body, said).meaning is None


def test_a_call_is_stored_as_it_was_before_calls_had_errors():
    stored = Reply({}, calls=(ToolCall("1", "add", ""),)).to_dict()
    assert stored["calls"] == [{"id": "1", "name": "add", "arguments": ""}]
