"""What it may cost to continue a finished run, by the prices of its own replies."""

import bisect
import json
import math

import pyarrow.compute as pc

from pipeline.core.records import Request
from pipeline.core.spec import Cell
from pipeline.models.pricing import BYTES_PER_TOKEN, TOOL_PREAMBLE, worst_case
from pipeline.results.reader.folder_reader import Reader

MARGIN = 2
"""A continuation may go on for longer than any run has, and say more."""


class ContinuationCost:
    """A continuation is taken to last as long as the dearest run of the cell, since this one may have ended early."""

    def __init__(self, reader: Reader, cell: Cell, run_id: str) -> None:
        self.paid = cell.paid
        if not self.paid:
            return
        prices, most_tokens = {}, 0
        for piece in reader.pieces("calls", run_id):
            for call in piece.select(["agent", "turn", "list_usd", "input_tokens"]).to_pylist():
                prices[call["agent"], call["turn"]] = call["list_usd"]
                most_tokens = max(most_tokens, call["input_tokens"])
        self._seqs, self._spent = list[int](), [0.0]
        for piece in reader.pieces("events", run_id):
            for reply in piece.filter(pc.field("kind") == "reply").to_pylist():
                price = prices.get((reply["agent"], json.loads(reply["payload"])["turn"]), 0.0)
                self._seqs.append(reply["seq"])
                self._spent.append(self._spent[-1] + price)
        runs = reader.complete().filter(pc.field("cell_id") == cell.id)
        self._dearest: float = pc.max(runs["list_usd"]).as_py()
        # A request's new text is reserved by its bytes.
        longest = MARGIN * BYTES_PER_TOKEN * most_tokens
        request = Request("", "", 0, 0, (), (), seen_tokens=longest + TOOL_PREAMBLE)
        self._reservation = max(
            worst_case(model, request).usd for model in cell.models.values() if model.paid
        )

    def from_event(self, seq: int) -> float:
        """Of one continuation that buys the replies from this event on."""
        return max(self._dearest - self._spent[bisect.bisect_left(self._seqs, seq)], 0)

    def cap(self, seq: int, continuations: int) -> float:
        """In whole cents, with room for a call in flight."""
        return math.ceil(100 * (MARGIN * continuations * self.from_event(seq) + self._reservation)) / 100
