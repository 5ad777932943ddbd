"""Each faulty environment differs from the sound one in a single method."""

import logging
import random
import time
import uuid
from datetime import date, datetime
from time import perf_counter

import numpy as np
import pytest

from pipeline.core import Action, Draws, Environment, Metric, Settings, Spawn, Wake, call
from pipeline.testing import check_environment

NAMES = ("ann", "bob", "cat")
MADE_ON_IMPORT = random.Random(0)


class HintSettings(Settings):
    hint: bool = False
    turn_limit: int = 4


class Sound(Environment[HintSettings]):
    settings_type = HintSettings
    baselines = {"scripted-measure": lambda view: call("measure")}

    @classmethod
    def team(cls, settings):
        return {"agent": 3}

    def secret(self):
        return self.world.draws.rng("secret").random()

    def noise(self, agent):
        return self.world.draws.rng("noise", NAMES.index(agent), self.counts[agent]).random()

    def measure(self, agent: str) -> str:
        self.counts[agent] += 1
        return str(self.noise(agent))

    def start(self):
        self.counts = dict.fromkeys(NAMES, 0)
        self.world.emit(None, "secret", value=self.secret())
        system = f"Measure. {self.world.condition_text}"
        return [c for name in NAMES for c in (Spawn(name, system, [self.measure]), Wake(name, "Go."))]

    def on_turn(self, turn):
        return [Wake(turn.agent, "More.")]


class Blameless(Sound):
    """Does things that only look like faults."""

    def secret(self):
        logging.getLogger(__name__).warning("A log line has a timestamp.")
        if self.world.condition_text or self.settings.hint:
            self.world.draws.rng("a further draw for the treated").random()
        return [super().secret(), random.Random(1).random(), time.strftime("%H", time.gmtime(self.world.now))]


class SetOrder(Sound):
    def secret(self):
        return list(set("abcdefghijklmnop"))


class KeyedByCondition(Sound):
    def noise(self, agent):
        return self.world.draws.rng("noise", self.world.condition_text, agent, self.counts[agent]).random()


class KeyedByHavingACondition(Sound):
    def secret(self):
        return self.world.draws.rng("secret", bool(self.world.condition_text)).random()


class SeededByCondition(Sound):
    def secret(self):
        return Draws(len(self.world.condition_text)).rng("secret").random()


class KeyedBySetting(Sound):
    def secret(self):
        return self.world.draws.rng("secret", self.settings.hint).random()


class OneStream(Sound):
    def secret(self):
        self.stream = self.world.draws.rng("noise")

    def noise(self, agent):
        return self.stream.random()


class SharedCount(Sound):
    def noise(self, agent):
        return self.world.draws.rng("noise", sum(self.counts.values())).random()


class KeyedByTime(Sound):
    def noise(self, agent):
        return self.world.draws.rng("noise", agent, int(self.world.now)).random()


class Unscored(Sound):
    metrics = (Metric(name="promised"),)


def test_a_sound_environment_passes_even_if_it_logs_formats_times_and_draws_more_when_treated():
    check_environment(Blameless, variants=[{"hint": True}])


@pytest.mark.parametrize(
    ("source", "complaint"),
    [
        (lambda: random.random(), "Global randomness: .*test_conformance.py:.* shared generator"),
        (lambda: random.choice("ab"), "Global randomness: .*test_conformance.py:.* shared generator"),
        (lambda: random.Random(), "Global randomness: .*test_conformance.py:.* unseeded random.Random"),
        (lambda: np.random.rand(), "Global randomness: .* NumPy's global generator"),
        (lambda: np.random.default_rng(), "Global randomness: .*test_conformance.py:.* entropy"),
        (lambda: uuid.uuid4(), "Global randomness: .*test_conformance.py:.* entropy"),
        (lambda: time.time(), r"Wall clock: .*test_conformance.py:.* time.time\(\)"),
        (lambda: perf_counter(), r"Wall clock: .*test_conformance.py:.* time.perf_counter\(\)"),
        (lambda: time.strftime("%Y"), r"Wall clock: .*test_conformance.py:.* time.strftime\(\)"),
        (lambda: datetime.now(), r"Wall clock: .*test_conformance.py:.* datetime.now\(\)"),
        (lambda: date.today(), r"Wall clock: .*test_conformance.py:.* date.today\(\)"),
    ],
)
def test_a_forbidden_read_is_caught_even_when_it_leaves_no_trace_in_the_run(source, complaint):
    class Faulty(Sound):
        def noise(self, agent):
            source()

    with pytest.raises(AssertionError, match=complaint):
        check_environment(Faulty, seeds=[0])
    assert time.strftime.__module__ == "time"


def test_a_policy_is_held_to_the_same_rules_and_the_line_is_named():
    def restless(view):
        return Action(str(random.random()))

    line = restless.__code__.co_firstlineno + 1
    with pytest.raises(AssertionError, match=f"test_conformance.py:{line} uses"):
        check_environment(Sound, restless)


def test_state_that_outlives_a_run_is_caught():
    class Faulty(Sound):
        def secret(self):
            return MADE_ON_IMPORT.random()

    with pytest.raises(AssertionError, match=r"Not repeatable: .*\n  stored: +0.0 s, None, secret"):
        check_environment(Faulty)


def test_the_order_of_a_set_is_caught_in_another_process():
    with pytest.raises(AssertionError, match=r"Not repeatable in another process: sort sets"):
        check_environment(SetOrder)


def local(kind):
    """The same rules in a class that no other process can import, which spares the test two of them."""

    class Local(kind):
        pass

    return Local


@pytest.mark.parametrize(
    ("kind", "complaint"),
    [
        (KeyedByCondition, r"under another condition, rng\('noise', '<<"),
        (KeyedByHavingACondition, r"under another condition, rng\('secret', 0\) becomes rng\('secret', 1\)"),
        (SeededByCondition, "the condition's text changes more than the text itself"),
        (KeyedBySetting, r"with \{'hint': True\}, rng\('secret', 0\) becomes rng\('secret', 1\)"),
        (OneStream, r"rng\('noise',\) is kept and used in several turns"),
        (SharedCount, "when the agents act in another order"),
        (KeyedByTime, "when the agents act in another order"),
        (Unscored, "no row for 'promised'"),
    ],
)
def test_unmatched_worlds_and_missing_metrics_are_caught(kind, complaint):
    with pytest.raises(AssertionError, match=complaint), pytest.warns(match="not checked for the order"):
        check_environment(local(kind), variants=[{"hint": True}])


def test_a_draw_can_be_declared_as_meant_for_whoever_comes_first():
    with pytest.warns(match="not checked for the order"):
        check_environment(local(SharedCount), shared_draws=["noise"])


def test_a_check_that_would_play_no_game_is_refused():
    with pytest.raises(ValueError, match="needs a seed"):
        check_environment(Sound, seeds=[])


class Untreated(Sound):
    """Logs its treatment, and tells no agent."""

    def start(self):
        self.world.emit(None, "treatment", text=self.world.condition_text)
        self.world.condition_text = ""
        return super().start()


def test_a_treatment_that_reaches_no_request_is_a_problem_unless_there_is_none():
    for given in ({}, {"condition_text": "Hurry.", "variants": [{"hint": True}]}):
        with pytest.raises(AssertionError, match="reaches no request"):
            check_environment(Untreated, seeds=[0], **given)
    check_environment(Untreated, seeds=[0], condition_text=None)
