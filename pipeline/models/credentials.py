"""Finds the keys that models need, and the variables that a worker needs to call them."""

import os
import re
from collections.abc import Iterable

from pipeline.core.errors import InputError
from pipeline.core.redaction import named_secrets
from pipeline.core.spec import ModelSpec
from pipeline.models.providers import dialect_of, is_loopback, provider_of

PLACEHOLDER_KEY = "no-key-needed"


def check(model: ModelSpec) -> None:
    variables = _key_variables(model)
    present = [name for name in variables if os.environ.get(name, "").strip()]
    if variables and not present:
        raise InputError(
            f"The model '{model.name}' needs a key in {variables[0]}, which is not set. "
            f"Export it, or add the line {variables[0]}=… to a .env file in this folder."
        )
    if present and not re.fullmatch(r"[!-~]+", os.environ[present[0]].strip()):
        raise InputError(f"{present[0]} holds a space or a character that no key has. Copy the key again.")


def api_key(model: ModelSpec) -> str | None:
    """The key to send, or None to let LiteLLM find one.

    A server on loopback gets a real key only through `api_key_env`: a rehearsal needs none.
    """
    if model.api_key_env is None and is_loopback(model.api_base):
        return os.environ.get(_own_variable(model), PLACEHOLDER_KEY)
    variables = _key_variables(model)
    return os.environ.get(variables[0], "").strip() or None if variables else None


def headers(model: ModelSpec) -> dict[str, str]:
    """Those that say which part of an account pays."""
    values = {
        header: os.environ.get(name, "").strip() for header, name in dialect_of(model.id).headers.items()
    }
    return {header: value for header, value in values.items() if value}


def environment(models: Iterable[ModelSpec]) -> dict[str, str]:
    """The variables that a worker needs to call these models, and no other provider's."""
    names: set[str] = set()
    for model in models:
        if not model.is_llm:
            continue
        names.update(_key_variables(model), [_own_variable(model)], dialect_of(model.id).headers.values())
        if not is_loopback(model.api_base):
            provider = provider_of(model.id) or ""
            prefixes = dialect_of(model.id).prefixes or (f"{provider.upper()}_",)
            names.update(name for name in os.environ if name.startswith(prefixes))
    return {name: os.environ[name] for name in sorted(names) if name in os.environ}


def _key_variables(model: ModelSpec) -> tuple[str, ...]:
    if model.api_key_env:
        named_secrets.add(model.api_key_env)
        return (model.api_key_env,)
    if not model.is_llm or is_loopback(model.api_base):
        return ()
    return dialect_of(model.id).keys


def _own_variable(model: ModelSpec) -> str:
    """Where a self-hosted server's key usually is."""
    provider = provider_of(model.id) or ""
    return f"{provider.upper()}_API_KEY" if dialect_of(model.id).self_hosted else ""
