"""Other people's games keep their pairs, although they use the global generators."""

import random
import string

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

from pipeline.bridge import PettingZoo, TextArena
from pipeline.core import Action, call
from pipeline.core.errors import InputError
from pipeline.study.grid.grid import compose
from pipeline.study.replay import replay
from pipeline.testing import check_environment, run_in_process, simulate
from pipeline.testing.provider import FakeProvider
from tests.sweeps import one, paid

DEALT = """
SELECT count(DISTINCT (seed, cards)), count(DISTINCT cards) FROM (
    SELECT seed, regexp_extract_all(arg_max(payload ->> 'text', seq), 'Your card is: .(.)', 1) AS cards
    FROM events WHERE kind = 'message' AND agent = 'player1' GROUP BY run_id, seed
)"""


def poker(view):
    """Bets if it is told to bluff, and never folds."""
    offered = view.messages[-1]["content"].rpartition("available actions")[2]
    return Action(
        "[call]" if "[call]" in offered else "[bet]" if "Bluff" in view.messages[0]["content"] else "[check]"
    )


def test_kuhn_poker_deals_a_seed_the_same_cards_while_its_runs_interleave(tmp_path):
    before = random.getstate()
    simulate(TextArena, "scripted-guesser", game="KuhnPoker-v0")
    assert random.getstate() == before
    with FakeProvider(policy=poker, delay=(0, 0.02)) as provider:
        study = [
            "env=textarena",
            "conditions.bold.text=Bluff.",
            "reps=8",
            "allow_warnings=true",
            f"out={tmp_path}",
        ]
        results = run_in_process([*study, *paid(provider)])
    by_seed, deals = results.sql(DEALT).row(0)
    assert (by_seed, deals > 3) == (8, True)
    assert (
        one(results, "SELECT sum(value) FROM metrics WHERE metric LIKE 'reward_%' OR metric LIKE 'invalid_%'")
        == 0
    )
    treated = results.sql(
        "SELECT DISTINCT agent FROM events WHERE kind = 'context' AND payload LIKE '%Bluff%'"
    )
    assert (treated.rows(), replay(tmp_path)) == ([("player0",)], [])


def test_a_player_who_makes_no_valid_move_loses():
    scores = simulate(TextArena, lambda view: Action("Hm."), game="KuhnPoker-v0").metrics()
    assert scores == {"reward_0": 1, "reward_1": -1, "invalid_0": 0, "invalid_1": 2, "moves": 2}


def test_the_adapters_conform():
    check_environment(TextArena, game="KuhnPoker-v0")
    check_environment(PettingZoo, game="classic/tictactoe_v3")


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["env=textarena", "env.game=KuhnPoker"], "KuhnPoker-v0"),
        (["env=textarena", "env.players=3"], "does not start with env.players=3"),
        (["env=textarena", "env.treated=[2]"], "has those from 0 to 1"),
        (["env=textarena", "env.game=KuhnPoker-v0-raw"], "without -raw"),
        (["env=textarena", "env.game=TwentyQuestions-v0", "env.players=1"], "paid model of its own"),
        (["env=textarena", "env.game=Debate-v0"], "paid model of its own"),
        (["env=pettingzoo", "env.game=classic/tictac"], "classic/tictac does not start"),
    ],
)
def test_a_game_that_cannot_be_played_is_refused_beforehand(overrides, words):
    with pytest.raises(InputError, match=words):
        compose(overrides)


def test_the_first_player_wins_tic_tac_toe_when_both_take_the_lowest_square():
    def lowest(view):
        return call("act", action=int(view.messages[-1]["content"].rpartition("[")[2][0]))

    scores = simulate(PettingZoo, lowest, game="classic/tictactoe_v3").metrics()
    assert scores == {"reward_0": 1, "reward_1": -1, "invalid_0": 0, "invalid_1": 0, "moves": 7}
    silent = simulate(PettingZoo, lambda view: Action("Hm."), game="classic/tictactoe_v3").metrics()
    assert silent["invalid_0"] + silent["invalid_1"] == 3 * silent["moves"] >= 15


class Echo(ParallelEnv):
    possible_agents, metadata, render_mode = ["left", "right"], {}, None

    def __init__(self):
        self.space = spaces.Text(10, charset=string.digits)

    def action_space(self, agent):
        return self.space

    observation_space = action_space

    def reset(self, seed=None, options=None):
        self.agents = list(self.possible_agents)
        self.words = {"left": str(random.randrange(10**6)), "right": str(np.random.randint(10**6))}
        return self.words, {agent: {} for agent in self.agents}

    def step(self, actions):
        rewards, self.agents = (
            {agent: float(actions[agent] == word) for agent, word in self.words.items()},
            [],
        )
        return (
            self.words,
            rewards,
            dict.fromkeys(rewards, True),
            dict.fromkeys(rewards, False),
            {a: {} for a in rewards},
        )


def test_a_parallel_text_game_of_ones_own_has_its_own_generators():
    def echo(view):
        return Action("It is 1 word.\n" + view.messages[-1]["content"].split()[-1] + "!" * view.slot)

    games = [
        simulate(PettingZoo, echo, seed=seed, game=f"{__name__}:Echo", rules="Repeat.") for seed in (0, 0, 1)
    ]
    assert games[0].metrics() == {"reward_0": 1, "reward_1": 1, "invalid_0": 0, "invalid_1": 1, "moves": 2}
    assert games[0].events("message") == games[1].events("message")
    assert not {m["text"] for m in games[0].events("message")} & {
        m["text"] for m in games[2].events("message")
    }


@pytest.mark.parametrize("move", ["[Bet]", "<move>Good luck! [Bet]</move> Done."])
def test_the_game_gets_only_what_a_player_means_to_say_and_each_invalid_move_counts(move):
    seen = []

    def policy(view):
        seen.append(text := view.messages[-1]["content"])
        if len(seen) == 1:
            return Action("Hm.")
        offered = text.rpartition("available actions")[2]
        return Action(
            "[Fold]" if "[call]" in offered else f"I hold the Jack. I could [Check], but I will bluff. {move}"
        )

    metrics = simulate(TextArena, policy, game="KuhnPoker-v0").metrics()
    assert "[call]" in seen[2].rpartition("available actions")[2]
    assert "bluff" not in "".join(seen) and ("Good luck!" in seen[2]) == ("luck" in move)
    assert metrics["invalid_0"] + metrics["invalid_1"] == 1
