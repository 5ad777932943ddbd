import os

import pytest

from pipeline.core.errors import InputError
from pipeline.core.redaction import redact
from pipeline.core.spec import ModelSpec
from pipeline.models import credentials


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in [
        name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "AWS_", "GEMINI_"))
    ]:
        monkeypatch.delenv(name)
    given = {
        "OPENAI_API_KEY": "sk-openai-12345",
        "OPENAI_ORGANIZATION": "org",
        "AWS_SECRET_ACCESS_KEY": "aws-12345678",
    }
    for name, value in given.items():
        monkeypatch.setenv(name, value)


def model(model_id, **fields):
    return ModelSpec(name="m", id=model_id, **fields)


def test_a_missing_key_is_named():
    with pytest.raises(InputError, match="ANTHROPIC_API_KEY"):
        credentials.check(model("claude-haiku-4-5"))
    with pytest.raises(InputError, match="UNSET_NAME"):
        credentials.check(model("gpt-6-luna", api_key_env="UNSET_NAME"))


def test_a_badly_pasted_key_is_refused_without_being_shown(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "“sk-12345”")
    with pytest.raises(InputError, match="Copy the key again") as refusal:
        credentials.check(model("gpt-6-luna"))
    assert "12345" not in str(refusal.value)


@pytest.mark.parametrize("host", ["127.0.0.1:1", "localhost", "[::1]:80"])
def test_loopback_needs_no_key(host):
    local = model("claude-haiku-4-5", api_base=f"http://{host}")
    credentials.check(local)
    assert credentials.api_key(local) == credentials.PLACEHOLDER_KEY


def test_workers_get_only_the_variables_of_their_providers():
    assert credentials.environment([model("gpt-6-luna"), model("scripted-solo")]) == {
        "OPENAI_API_KEY": "sk-openai-12345",
        "OPENAI_ORGANIZATION": "org",
    }
    assert credentials.environment([model("bedrock/x")]) == {"AWS_SECRET_ACCESS_KEY": "aws-12345678"}
    assert credentials.environment([model("gpt-6-luna", api_base="http://localhost")]) == {}


def test_secrets_are_redacted_and_nothing_else(monkeypatch):
    monkeypatch.setenv("LAB_PASS", "plain-looking")
    monkeypatch.setenv("SHORT_KEY", "1")
    credentials.check(model("gpt-6-luna", api_key_env="LAB_PASS"))
    assert redact("1 sk-openai-12345 org plain-looking") == "1 [redacted] org [redacted]"
