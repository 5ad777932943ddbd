"""OUT/env/findings.json: what executing runs again has shown, for the view `warnings`."""

from pydantic import BaseModel, ValidationError

from pipeline.core.errors import InputError, explain
from pipeline.results.store.folder import Folder

FINDINGS = "env/findings.json"


class Reach(BaseModel):
    """Whether one cell's runs, given the other's replies, sent other requests. `runs` were tried."""

    cell: str
    baseline: str
    runs: int = 0
    reached: bool = False


class WordingReach(BaseModel):
    """Whether one cell's runs sent other requests under another wording of a prompt. `runs` were tried."""

    cell: str
    prompt: str
    runs: int = 0
    reached: bool = False


class Unused(BaseModel):
    """The replies that a program was given, and did not ask for again when it was resumed."""

    cell: str
    replies: int
    cost_usd: float


class Findings(BaseModel):
    """`unrepeatable` holds a first difference for each cell's ID. `unused` is by run ID."""

    unrepeatable: dict[str, str] = {}
    reach: list[Reach] = []
    wordings: list[WordingReach] = []
    unused: dict[str, Unused] = {}

    @property
    def prompts_read(self) -> set[str]:
        """Those whose wordings have reached a request in some cell."""
        return {reach.prompt for reach in self.wordings if reach.reached}

    @classmethod
    def read(cls, folder: Folder) -> "Findings":
        try:
            return cls.model_validate_json(folder.read(FINDINGS) or b"{}")
        except ValidationError as error:
            raise InputError(
                f"{folder}/{FINDINGS} is damaged: {explain(error)}. Delete it to go on without the warnings that it held."
            ) from error

    def write(self, folder: Folder) -> None:
        folder.write(FINDINGS, self.model_dump_json(indent=1))
