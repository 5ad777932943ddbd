"""The lab's `env.*` keys and its metrics."""

from typing import Self

from pydantic import Field, model_validator

from pipeline.core import Metric, Settings


class LabSettings(Settings):
    agents: int = Field(4, ge=1, le=200, description="The team's size, which no agent is told.")
    experiments: int = Field(10, ge=1, le=500, description="Experiments per agent.")
    noise_sd: float = Field(0.1, ge=0, le=10, description="Standard deviation of a measurement's noise.")
    python: bool = Field(True, description="Offer run_python, which needs the sandbox.")
    # These two have no fixed default: the validator below works them out.
    turn_limit: int = Field(
        default_factory=int, ge=1, le=100_000, description="Turns per agent: 20, plus 10 per experiment."
    )
    token_limit: int = Field(
        default_factory=int,
        ge=1,
        description="Tokens per agent: 50,000 times experiments squared, and at least 5 million.",
    )

    @model_validator(mode="after")
    def _fit_limits_to_experiments(self) -> Self:
        """Every turn sends the whole history, so tokens grow with the square of the work."""
        fitted = {
            "turn_limit": 20 + 10 * self.experiments,
            "token_limit": 50_000 * max(10, self.experiments) ** 2,
        }
        for name in fitted.keys() - self.model_fields_set:
            object.__setattr__(self, name, fitted[name])
        return self


METRICS = (
    Metric(name="mean_score", main=True, description="Mean of the agents' noiseless final scores."),
    Metric(name="max_score", main=True, description="The best agent's score."),
    Metric(
        name="score_sd",
        description="Sample standard deviation of the scores between agents.",
        defined_when="the team has two or more agents",
    ),
    Metric(name="best_gap", description="max_score minus mean_score."),
    Metric(name="regret", description="The objective's maximum minus max_score."),
    Metric(name="submit_rate", description="Share of the agents that submitted."),
    Metric(name="experiments_run", kind="count", description="Experiments that the team ran."),
    Metric(
        name="peer_reads",
        kind="count",
        main=True,
        description="Successful read_file calls on another agent's note or record, repeats included.",
    ),
    Metric(
        name="python_peer_reads",
        kind="count",
        description="Other agents' files opened from run_python, each once a call.",
        defined_when="every call of run_python ended with its count",
    ),
    Metric(name="peer_search_hits", kind="count", description="Other agents' files shown by search_files."),
    Metric(
        name="specific_mentions",
        kind="count",
        description="Writes whose added text names a peer's ID, or its first four or more characters.",
    ),
)
