"""The gene library: strategies that earn or lose their standing by verified outcomes alone."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationError

from pipeline.core import Frozen, InputError, digest, explain
from pipeline.envs.swarm.ranking import relevance

MAX_GENES = 5_000
MAX_FILE_BYTES = 50_000_000
MAX_STRATEGY = 800
CAPSULES_KEPT = 3
OUTCOMES_TO_JUDGE = 3
RETIRE_BELOW = 0.4
ROLL_BACK_MARGIN = 0.25


class Source(Frozen):
    """The verified result that a gene was distilled from."""

    author: str
    task: str
    result: str


class Capsule(Frozen):
    """One use of a gene, and the verdict on the result that it led to."""

    task: str
    goal: str = Field(max_length=200)
    result: str
    passed: bool
    tokens: int


class Gene(Frozen):
    """One version of a gene. `passed` and `failed` count all of its capsules; the latest are kept."""

    id: str = Field(pattern=r"^G[0-9A-Z]{1,16}$")
    version: int = Field(1, ge=1)
    applies_when: str = Field(max_length=200)
    keywords: tuple[str, ...] = Field(max_length=8)
    strategy: str = Field(min_length=1, max_length=MAX_STRATEGY)
    source: Source | None = None
    example: str = Field("", max_length=200, description="The beginning of the task that it came from.")
    status: Literal["active", "superseded", "retired"] = "active"
    passed: int = Field(0, ge=0)
    failed: int = Field(0, ge=0)
    capsules: tuple[Capsule, ...] = Field((), max_length=CAPSULES_KEPT)

    @property
    def score(self) -> float:
        return (self.passed + 1) / (self.passed + self.failed + 2)

    @property
    def key(self) -> str:
        return strategy_key(self.strategy)


class LibraryFile(Frozen):
    """`absorbed` holds, for each run that this library has learnt from, the last event taken in."""

    format: Literal[1] = 1
    genes: tuple[Gene, ...] = Field(max_length=MAX_GENES)
    absorbed: dict[str, int] = Field(default_factory=dict)


@lru_cache(maxsize=2 * MAX_GENES)
def strategy_key(strategy: str) -> str:
    """Names a strategy by its wording, so that libraries which grew apart can be merged."""
    return digest(strategy.casefold().split())[:12].upper()


def read_library(path: Path) -> LibraryFile:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"The gene library {path} is larger than {MAX_FILE_BYTES:,} bytes.")
        return LibraryFile.model_validate_json(path.read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the gene library {path}: {error}") from error
    except ValidationError as error:
        raise InputError(
            f"{path} is not a gene library: {explain(error)}. `matchrep genes OUT --to FILE` writes one."
        ) from error


class Library:
    """Calls `changed(gene, change)` for each version that is added, scored, retired or restored."""

    def __init__(self, genes: Iterable[Gene], changed: Callable[[Gene, str], None] | None = None) -> None:
        self.genes = {gene.key: gene for gene in genes}
        self._changed = changed

    def current(self, gene: str) -> Gene | None:
        return next((version for version in self._versions(gene) if version.status == "active"), None)

    def add(self, gene: Gene) -> None:
        """Add a gene, or the next version of the one that has its ID. A known strategy is ignored."""
        if gene.key in self.genes or len(self.genes) >= MAX_GENES:
            return
        if previous := self.current(gene.id):
            self._update(previous, "superseded", status="superseded")
        version = max((earlier.version for earlier in self._versions(gene.id)), default=0) + 1
        self._update(gene, "published", version=version)

    def record(self, key: str, capsule: Capsule) -> None:
        gene = self.genes[key]
        gene = self._update(
            gene,
            "raised" if capsule.passed else "lowered",
            passed=gene.passed + capsule.passed,
            failed=gene.failed + (not capsule.passed),
            capsules=(*gene.capsules, capsule)[-CAPSULES_KEPT:],
        )
        if gene.status == "retired" or capsule.passed or gene.passed + gene.failed < OUTCOMES_TO_JUDGE:
            return
        earlier = (version for version in self._versions(gene.id) if version.status == "superseded")
        fallback = next(earlier, None) if gene.status == "active" else None
        if gene.score < RETIRE_BELOW or (fallback and gene.score < fallback.score - ROLL_BACK_MARGIN):
            self._update(gene, "rolled_back" if fallback else "retired", status="retired")
            if fallback:
                self._update(fallback, "restored", status="active")

    def ranked(self, text: str, limit: int) -> list[Gene]:
        """The active genes whose words bear most on a text, weighted by their scores."""
        genes = self._active()
        texts = [" ".join((g.applies_when, *g.keywords, g.strategy, g.example)) for g in genes]
        found = [(fit * g.score, g) for fit, g in zip(relevance(text, texts), genes, strict=True) if fit]
        return [gene for _, gene in sorted(found, key=lambda pair: -pair[0])[:limit]]

    def _active(self) -> list[Gene]:
        return [gene for gene in self.genes.values() if gene.status == "active"]

    def _versions(self, gene: str) -> list[Gene]:
        """Newest first."""
        return sorted((found for found in self.genes.values() if found.id == gene), key=lambda g: -g.version)

    def _update(self, gene: Gene, change: str, **fields: object) -> Gene:
        updated = self.genes[gene.key] = gene.model_copy(update=fields)
        if self._changed:
            self._changed(updated, change)
        return updated
