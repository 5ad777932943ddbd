"""Refuses levels of `reasoning_effort` that would not reach the model as they are written.

LiteLLM maps the seven levels onto what each provider has, and loses some on the way.
"""

from collections.abc import Iterable

from pipeline.core.encoding import digest
from pipeline.core.errors import InputError
from pipeline.core.spec import ModelSpec
from pipeline.models.litellm_api import sent_for_effort
from pipeline.models.providers import provider_of

_AS_WRITTEN = ("openai", "azure", "hosted_vllm")
"""Asking LiteLLM about these would only cost the seconds of its import."""


def check_efforts(models: Iterable[ModelSpec]) -> None:
    mapped = [model for model in models if model.is_llm and provider_of(model.id) not in _AS_WRITTEN]
    with_effort = {model.id for model in mapped if model.reasoning_effort}
    seen: dict[str, str | None] = {}
    for model in {m.answerer: m for m in mapped if m.id in with_effort}.values():
        effort = model.reasoning_effort
        if (sent := sent_for_effort(model, provider_of(model.id), effort)) is None:
            continue  # The first call stops the sweep, in LiteLLM's own words and at no cost.
        _check_meaning(model, sent)
        rest = model.model_copy(update={"reasoning_effort": None}).answerer
        if (other := seen.setdefault(digest(rest, sent), effort)) != effort:
            raise InputError(
                f"'{model.id}' gets the same request at model.reasoning_effort={other or 'null'} as at "
                f"{effort or 'null'}, so comparing them would measure only noise. Keep one of the two."
            )


def _check_meaning(model: ModelSpec, sent: str) -> None:
    def same_as(effort: str) -> bool:
        return sent == sent_for_effort(model, provider_of(model.id), effort)

    # Where `none` is sent as a low level, the model cannot stop thinking. Where it is also sent for the highest,
    # it is what LiteLLM sends for any level that it does not know.
    thinks_anyway = same_as("none") and (same_as("minimal") or same_as("low")) and not same_as("max")
    if model.reasoning_effort == "none" and thinks_anyway:
        raise InputError(
            f"'{model.id}' cannot stop thinking, and model.reasoning_effort=none would be sent as a low effort. "
            "Set model.reasoning_effort=low or minimal."
        )
    if model.reasoning_effort not in (None, "none") and same_as("none") and not thinks_anyway:
        raise InputError(
            f"For '{model.id}', model.reasoning_effort={model.reasoning_effort} would be sent like `none`, which "
            "switches thinking off. Choose another level, such as high."
        )
