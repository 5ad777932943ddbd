"""Warns where a study would measure the length of a model's context."""

from collections.abc import Iterator

from pipeline.core.spec import ModelSpec
from pipeline.models.providers import dialect_of, entry_of
from pipeline.planning.rehearsal import Rehearsals
from pipeline.planning.replies import with_real_replies
from pipeline.results.statistics.warnings import cell_name
from pipeline.results.store.manifest import Manifest

MOST_NAMED = 5


def window_warnings(manifest: Manifest, rehearsals: Rehearsals) -> Iterator[str]:
    over: list[tuple[float, str]] = []
    for place, planned in enumerate(manifest.cells):
        if not any(map(_window, planned.cell.models.values())):
            continue
        rehearsal, longest = rehearsals.typical(planned.cell), dict[tuple[str, str, int], int]()
        for played in (rehearsal, *rehearsal.others):
            for request, model, usage in with_real_replies(planned.cell, played, "likely"):
                key = request.role, model.name, _window(model)
                longest[key] = max(longest.get(key, 0), usage.input_tokens + usage.output_tokens)
        for (role, name, window), tokens in longest.items():
            if 0 < window < tokens:
                where = cell_name(manifest, place) or "this study"
                text = f"in {where}, the role {role} would reach about {tokens:,} tokens, and {name} takes {window:,}"
                over.append((tokens / window, text))
    for _, text in sorted(over, reverse=True)[:MOST_NAMED]:
        yield f"Warning: {text}."
    if over:
        more = f"So it is in {len(over) - MOST_NAMED:,} more places. " if len(over) > MOST_NAMED else ""
        yield (
            f"{more}An agent whose context overflows is ended and scored as it stands, so the study would measure "
            "the window. Shorten the task, reset contexts, or choose a model with a longer one."
        )


def _window(model: ModelSpec) -> int:
    """0 where it is not known."""
    if dialect_of(model.id).self_hosted:
        return int(model.options.get("num_ctx", 0))
    return int(entry_of(model.id).get("max_input_tokens", 0)) if model.is_llm else 0
