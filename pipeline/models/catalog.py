"""Checks a language model before anything is spent, and fixes its price and endpoint."""

import difflib
import os
from collections.abc import Collection
from urllib.parse import urlsplit

from pipeline.core.errors import InputError
from pipeline.core.redaction import redact
from pipeline.core.spec import ModelSpec, Price, Rates
from pipeline.models import pricing, table
from pipeline.models.options import check_options
from pipeline.models.providers import dialect_of, entry_of, is_claude, provider_of
from pipeline.models.settings import check_settings

CLAUDE_CACHE_WRITE = 1.25
OWN = "the provider's own"
_UPLIFTS = {
    "us.api.openai.com": "regional_processing_uplift_multiplier_us",
    "eu.api.openai.com": "regional_processing_uplift_multiplier_eu",
    "gov.api.openai.com": "fedramp_uplift_multiplier",
}


def priced(model: ModelSpec, earlier: Collection[ModelSpec]) -> ModelSpec:
    """The model with its endpoint and price, in a folder that has known the `earlier` models.

    A price holds at its endpoint until another is given. It does not move to a new endpoint, since a rehearsal's
    price must not set the cap of the real thing. Nor does a lower one take its place unless it is given.
    """
    if not model.is_llm:
        return model
    same = sorted((old for old in earlier if old.id == model.id), key=lambda old: old.name != model.name)
    if model.price or not same:
        return prepare(model)
    endpoint = _endpoint(model, _provider(model))
    if here := next((old for old in same if old.api_base == endpoint), None):
        return prepare(model.model_copy(update={"price": here.price}))
    moved = prepare(model)
    for old in same:
        if moved.price and old.price and pricing.is_lower(moved.price, old.price):
            raise InputError(
                f"This folder pays {old.price.input:g} and {old.price.output:g} USD per million tokens for "
                f"'{model.id}'. At another endpoint, {endpoint or OWN}, it would count a lower price "
                f"({moved.price.input:g} and {moved.price.output:g}), and the cap might not hold. Give the price "
                "there with model.price.input=… model.price.output=…"
            )
    return moved


def prepare(model: ModelSpec) -> ModelSpec:
    """The model with its `price` and `api_base` filled in. Preparing it again changes nothing."""
    provider = _provider(model)
    entry = {} if dialect_of(model.id).self_hosted else entry_of(model.id)
    check_options(model.name, model.options)
    model = model.model_copy(update={"api_base": _endpoint(model, provider)})
    check_settings(model, entry)
    return model.model_copy(update={"price": _price(model, provider, entry, model.api_base)})


def _provider(model: ModelSpec) -> str:
    provider = provider_of(model.id)
    prefix, slash, name = model.id.partition("/")
    for alias in (model.id, name):
        if target := table.models().get(alias, {}).get("alias_of"):
            raise InputError(
                f"'{model.id}' is an alias that moves to newer models, so a study of it could not be "
                f"repeated. Write model={target}."
            )
    if provider is None:
        near = difflib.get_close_matches(prefix.lower(), table.providers(), n=1) if slash else []
        hint = f"Did you mean '{near[0]}/{name}'? " if near else _nearest(model.id, None)
        raise InputError(
            f"The model '{model.id}' is no preset and names no known provider. {hint}"
            "Write PROVIDER/MODEL, such as openai/gpt-6-luna, or hosted_vllm/NAME for a server of your own."
        )
    if slash and not name.strip():
        raise InputError(f"The model '{model.id}' names a provider only. Write {provider}/MODEL.")
    if provider != "openrouter" or not (model.id.endswith(":online") or "/@preset/" in model.id):
        return provider
    raise InputError(f"'{model.id}' can add charges that no token count bounds. Name the plain model.")


def _endpoint(model: ModelSpec, provider: str) -> str | None:
    variables = dialect_of(model.id).bases or (f"{provider.upper()}_API_BASE",)
    given = {"model.api_base": model.api_base} | {name: os.environ.get(name) for name in variables}
    source, url = next(((source, url.strip()) for source, url in given.items() if url), ("", None))
    if url is None:
        if provider in ("hosted_vllm", "lm_studio"):
            raise InputError(
                f"'{model.id}' needs its server's address, such as model.api_base=http://127.0.0.1:8000/v1."
            )
        return None
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"{source} of '{model.name}' is no address like http://127.0.0.1:8000/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment or redact(parts.path) != parts.path:
        raise InputError(
            f"{source} of '{model.name}' holds credentials or a query, and it is stored with the results. "
            "Give the bare address, put the key in a variable, and name that with model.api_key_env."
        )
    return url


def _price(model: ModelSpec, provider: str, entry: table.Entry, api_base: str | None) -> Price:
    uplift = _UPLIFTS.get(urlsplit(api_base or "").hostname or "", "")
    listed = table.price(entry, entry.get(uplift, 1.0))
    price = model.price or listed
    if price is None and dialect_of(model.id).self_hosted and not model.id.endswith(("-cloud", ":cloud")):
        return Price(input=0, output=0)
    if price is None:
        raise InputError(
            f"No price is known for '{model.id}', so a budget could not be held. "
            f"{_nearest(model.id, provider)}Give its USD per million tokens with "
            "model.price.input=… model.price.output=… (0 for a server of your own)."
        )
    surcharge = CLAUDE_CACHE_WRITE if is_claude(model.id) else None
    if listed and listed.cache_write and listed.cache_write > listed.input:
        surcharge = listed.cache_write / listed.input

    def written(rates: Rates) -> dict[str, float]:
        missing = surcharge and rates.cache_write is None
        return {"cache_write": round(rates.input * surcharge, 9)} if surcharge and missing else {}

    tiers = tuple(tier.model_copy(update=written(tier)) for tier in price.tiers)
    return price.model_copy(update={**written(price), "tiers": tiers})


def _nearest(model_id: str, provider: str | None) -> str:
    """A sentence that names the priced model with the most similar name, if there is one."""
    names = {
        name.removeprefix(f"{provider}/"): name
        for name, entry in table.models().items()
        if (table.provider(entry) == provider if provider else "/" not in name)
    }
    for near in difflib.get_close_matches(model_id.removeprefix(f"{provider}/").lower(), names, n=5):
        if table.price(table.models()[names[near]]):
            return f"The nearest known model is '{f'{provider}/' if provider else ''}{near}'. "
    return ""
