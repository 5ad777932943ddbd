import numpy as np
import pytest
from scipy import stats

from pipeline.core import InputError
from pipeline.results.outside.compare import compare
from pipeline.results.outside.gathering import ScoreColumns

LEVELS = [0, 1, 2, 4, 8]
TIPS_AT = [1, 2, 2, 4, 4, 4, 4, 8, 2, 4]


def threshold(tmp_path, rows, pair=()):
    file = tmp_path / "runs.csv"
    file.write_text("dose,game,won\n" + "".join(f"{dose},{game},{int(won)}\n" for dose, game, won in rows))
    found = compare([file], ScoreColumns(pair, "dose", ["won"], doses=True), shown="thresholds")
    return found.rows.row(0, named=True)


def at_rates(rates, runs=10):
    return [(dose, game, game < rate * runs) for dose, rate in enumerate(rates) for game in range(runs)]


@pytest.mark.parametrize("rising", [True, False])
def test_matched_runs_give_the_mean_of_their_own_tipping_points(tmp_path, rising):
    rows = [(dose, game, (dose >= tip) == rising) for game, tip in enumerate(TIPS_AT) for dose in LEVELS]
    own = np.array([(tip + LEVELS[LEVELS.index(tip) - 1]) / 2 for tip in TIPS_AT])
    q, se, skew = stats.t.ppf(0.975, 9), stats.sem(own), stats.skew(own, bias=False)
    found = threshold(tmp_path, rows, ["game"])
    assert (found["n"], found["threshold"]) == (10, pytest.approx(own.mean()))
    assert found["ci_low"] == pytest.approx(own.mean() - q * se)
    assert found["ci_high"] == pytest.approx(own.mean() + se * (q + skew * (2 * q * q + 1) / (6 * 10**0.5)))


def test_unmatched_runs_give_each_levels_binomial_variance(tmp_path):
    found = threshold(tmp_path, at_rates([0, 0.3, 0.7, 1]))
    reach = stats.t.ppf(0.975, 39) * (2 * 0.3 * 0.7 / 9) ** 0.5
    assert [found[name] for name in ("threshold", "ci_low", "ci_high")] == pytest.approx(
        [1.5, 1.5 - reach, 1.5 + reach]
    )


@pytest.mark.parametrize("rates", [[0, 0, 1, 1], [0, 0.1, 1, 1]])
def test_a_curve_that_is_too_steep_is_placed_between_two_levels(tmp_path, rates):
    found = threshold(tmp_path, at_rates(rates))
    assert (found["ci_low"], found["ci_high"]) == pytest.approx((1, 2))
    assert "too steeply" in found["note"]


@pytest.mark.parametrize(
    ("rates", "words"),
    [
        ([0, 0.1, 0.4], "Add higher levels of dose, until"),
        ([0.6, 0.9, 1], "Add lower levels of dose, until"),
        ([1, 0.9, 0.6], "Add higher levels of dose, until"),
        ([0.3, 0.5, 0.7], "Add lower and higher levels"),
        ([0, 0, 0], "Add higher levels of dose, or lower ones"),
        ([0, 1, 0], "comes back"),
    ],
)
def test_levels_that_do_not_bracket_it_give_no_number_and_say_what_to_add(tmp_path, rates, words):
    found = threshold(tmp_path, at_rates(rates))
    assert (found["threshold"], found["ci_low"], words in found["note"]) == (None, None, True)


def test_levels_must_be_numbers(tmp_path):
    with pytest.raises(InputError, match="'low' in 'dose' is not a number"):
        threshold(tmp_path, [("low", 1, 0), ("high", 1, 1)])
