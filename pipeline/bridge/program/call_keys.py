"""Names a program's outside calls, so that each gets its own stored result in whatever order they are made."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable

from pipeline.core.encoding import digest
from pipeline.core.external import Invocation
from pipeline.core.records import INTENT

FOLDERS_COMPARED = 12


class CallKeys:
    """A key is call/HASH/NUMBER. The hash covers only a path's last part, since folders differ between machines.

    So the key of a call with paths ends in a mark for each level of their folders, innermost first, and the call
    takes the stored key that agrees with it furthest.
    """

    def __init__(self, stored: Iterable[str]) -> None:
        keys = {
            key.removeprefix(INTENT).rpartition("/")[0] if key.startswith(INTENT) else key for key in stored
        }
        self._unclaimed = defaultdict[str, list[str]](list)
        for key in sorted((key for key in keys if key.startswith("call/")), key=_number):
            self._unclaimed[key.split("/")[1]].append(key)
        self._next = defaultdict(int, {name: _number(keys[-1]) + 1 for name, keys in self._unclaimed.items()})

    def key(self, call: Invocation) -> str:
        marks = _marks(call)
        if unclaimed := self._unclaimed[call.hash]:
            best = max(unclaimed, key=lambda key: _agreement(key.split("/")[3:], marks))
            unclaimed.remove(best)
            return best
        self._next[call.hash] += 1
        return "/".join(["call", call.hash, str(self._next[call.hash] - 1), *marks])


def _agreement(marks: list[str], others: list[str]) -> int:
    return sum(itertools.takewhile(bool, map(operator.eq, marks, others)))


def _number(key: str) -> int:
    return int(key.split("/")[2])


def _marks(call: Invocation) -> list[str]:
    folders = [path.parent.parts[::-1][:FOLDERS_COMPARED] for path in call.paths]
    depth = max(map(len, folders), default=0)
    return [digest([parts[level : level + 1] for parts in folders])[:6] for level in range(depth)]
