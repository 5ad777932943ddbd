from collections import Counter

import pytest

from pipeline.core.seating import Seating, treated_seats
from pipeline.core.spec import Mix


def mix(seats, treated):
    return Mix(role="agent", seats=seats, treated=treated, text="")


@pytest.mark.parametrize("seats", [1, 2, 5, 6])
def test_seats_are_nested_and_treated_equally_often(seats):
    for start in range(0, 4 * seats, seats):
        for count in range(1, seats + 1):
            drawn = {seed: treated_seats(mix(seats, count), seed) for seed in range(start, start + seats)}
            assert Counter(seat for chosen in drawn.values() for seat in chosen) == dict.fromkeys(
                range(seats), count
            )
            assert all(treated_seats(mix(seats, count - 1), seed) < chosen for seed, chosen in drawn.items())


def test_any_two_seats_come_to_be_treated_together():
    assert len({treated_seats(mix(6, 2), seed) for seed in range(120)}) == 15


def test_a_newcomer_takes_a_vacant_seat_only_once_all_have_been_given():
    seating = Seating(mix(2, 2), seed=0)
    seating.take("a", "agent")
    seating.leave("a")
    for agent, role in (("judge", "judge"), ("b", "agent"), ("c", "agent"), ("d", "agent")):
        seating.take(agent, role)
    assert [tuple(seating.about(agent).values()) for agent in ("a", "judge", "b", "c", "d")] == [
        (0, True),
        (0, False),
        (1, True),
        (0, True),
        (2, False),
    ]
