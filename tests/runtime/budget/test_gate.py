import pytest

from pipeline.core.money import charge, limit
from pipeline.core.records import Effect, Usage
from pipeline.core.spec import ModelSpec
from pipeline.models.failures import Failure
from pipeline.runtime.budget.gate import Denial, Gate, Ticket
from pipeline.runtime.journal.journal import Journal

MODEL = ModelSpec(name="m", id="m", rpm=1e9)


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "journal.sqlite")
    yield journal
    journal.close()


def ask(gate, order, amount, run="run"):
    ticket = Ticket(order, run, f"{order}/{amount}", MODEL, amount, 1)
    gate.request(ticket)
    return ticket


def decided(gate):
    return [(ticket, not isinstance(answer, Denial)) for ticket, answer in gate.decide(0).answers]


def settle(gate, ticket, cost):
    gate.settle(ticket, cost, Effect(ticket.key, "hash", "{}"), Usage(1), {})


def test_a_call_that_does_not_fit_waits_and_no_younger_one_passes_it(journal):
    gate = Gate(journal, cap=100, models=[MODEL])
    young, first, second = ask(gate, 1, 5), ask(gate, 0, 60), ask(gate, 0, 61)
    assert decided(gate) == [(first, True)]
    settle(gate, first, 10)
    assert decided(gate) == [(second, True), (young, True)]
    assert (journal.confirmed, journal.reserved) == (10, 66)


def test_a_call_is_denied_only_once_nothing_is_in_flight_and_older_repetitions_go_on(journal):
    gate = Gate(journal, cap=100, models=[MODEL])
    first, dear, younger = ask(gate, 0, 60), ask(gate, 1, 70), ask(gate, 2, 1)
    assert decided(gate) == [(first, True)]
    settle(gate, first, 31)
    assert decided(gate) == [(dear, False), (younger, False)]
    older = ask(gate, 0, 69)
    assert decided(gate) == [(older, True)]


def test_a_rejection_is_released_and_an_unknown_fate_stays_charged(journal):
    gate = Gate(journal, cap=100, models=[MODEL])
    rejected, lost = ask(gate, 0, 30), ask(gate, 0, 40)
    decided(gate)
    gate.fail(rejected, Failure("rate_limit", "429"), 0)
    gate.fail(lost, Failure("transient", "time-out", maybe_billed=True), 0)
    assert (journal.confirmed, journal.unknown, journal.reserved) == (0, 40, 0)


def test_the_limit_of_one_run_pauses_only_that_run(journal):
    gate = Gate(journal, cap=1000, models=[MODEL], run_cap=100)
    first, second, other = ask(gate, 0, 60), ask(gate, 0, 61), ask(gate, 1, 60, run="other")
    assert decided(gate) == [(first, True), (other, True)]
    settle(gate, first, 40)
    assert decided(gate) == [(second, False)]


def test_after_a_crash_open_reservations_stay_charged_and_uncommitted_ones_never_were(tmp_path):
    journal = Journal(tmp_path / "j")
    journal.settle(journal.reserve("run", "a", 50), 7, Effect("a", "hash", "reply"))
    journal.reserve("run", "b", 30)
    journal.commit()
    journal.reserve("run", "c", 1000)
    journal.close()
    again = Journal(tmp_path / "j")
    assert (again.confirmed, again.unknown, again.reserved, again.charged_to["run"]) == (7, 30, 0, 37)
    assert again.effects("run") == {"a": Effect("a", "hash", "reply")}
    again.close()


def test_charges_round_up_and_caps_round_down():
    assert (charge(0.1 + 0.2), charge(1.5e-9), limit(0.29), limit(1.5e-9)) == (300_000_000, 2, 290_000_000, 1)


def test_in_an_outage_one_call_at_a_time_probes_until_a_reply_comes(journal):
    gate = Gate(journal, cap=10**6, models=[MODEL])
    tickets = [ask(gate, 0, amount) for amount in range(1, 6)]
    decided(gate)
    for ticket in tickets:
        gate.fail(ticket, Failure("transient", "500", maybe_billed=True), 0)
    probe, *others = (ask(gate, 0, amount) for amount in range(6, 10))
    assert gate.decide(0).retry_in == 1
    assert [ticket for ticket, _ in gate.decide(1).answers] == [probe]
    assert gate.decide(100).answers == []
    settle(gate, probe, 1)
    assert [ticket for ticket, _ in gate.decide(100).answers] == others


def test_presets_of_one_model_share_the_lowest_stated_rate(journal):
    gate = Gate(journal, cap=None, models=[MODEL, ModelSpec(name="slow", id="m", rpm=6)])
    ask(gate, 0, 1), ask(gate, 0, 2)
    assert gate.decide(0).retry_in > 5


def test_half_a_million_tokens_a_minute_admit_29_calls_to_openai(journal):
    model = ModelSpec(name="m", id="openai/gpt-6-luna", tpm=500_000)
    gate, granted = Gate(journal, cap=None, models=[model]), 0
    for number in range(300):
        gate.request(Ticket(0, "run", str(number), model, 0, 8000 + model.max_tokens))
    for tenth in range(590):
        for ticket, _ in gate.decide(tenth / 10).answers:
            granted += 1
            gate.settle(ticket, 0, Effect(ticket.key, "", "{}"), Usage(2000, output_tokens=300), {})
    assert granted == 29
