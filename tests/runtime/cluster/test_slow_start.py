"""Ray's failure to start in time, played by a stand-in, since a real one needs a machine that is overloaded."""

import os
import sys
from unittest.mock import MagicMock

import pytest

from pipeline.runtime.cluster import runtime


def ray_that_fails(monkeypatch, times):
    starts = []

    def init(**options):
        starts.append(os.environ["RAY_worker_niceness"])  # noqa: SIM112
        if len(starts) <= times:
            raise Exception("The current node timed out during startup.")

    stand_in = MagicMock(init=init, is_initialized=lambda: False)
    monkeypatch.setitem(sys.modules, "ray", stand_in)
    return starts


def test_a_slow_start_is_tried_again_and_workers_keep_their_priority(monkeypatch):
    starts = ray_that_fails(monkeypatch, 2)
    with runtime.embedded():
        assert starts == ["0"] * 3


def test_a_ray_that_never_starts_gets_a_message_with_a_way_on(monkeypatch):
    ray_that_fails(monkeypatch, 3)
    with (
        pytest.raises(OSError, match=r"nothing was spent.*repeat the command.*timed out"),
        runtime.embedded(),
    ):
        pass
