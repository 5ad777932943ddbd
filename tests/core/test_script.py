import asyncio

import pytest

from pipeline.core import Script, call
from tests.core.harness import Outside, answering, calling, conversation, endings, play, saying


def script(body):
    return type("Written", (Script,), {"play": body})


def error_of(body, **settings):
    return play(script(body), status="failed", **settings).record.error


def note(agent, text: str):
    """Write something down."""
    return f"{agent} noted {text}"


def test_ask_tell_and_work_make_the_conversation_that_they_read_as():
    async def body(self):
        a = self.spawn(
            "a", "Be brief.", [note], history=[("user", "Hello."), {"role": "assistant", "content": "Hi."}]
        )
        a.tell("News.")
        done = await a.work("Go.")
        await a.ask("")
        return {"said": len(done.text), "done": True, "undefined": float("nan")}

    outside = Outside({"a": [calling("note", text="x"), saying("Finished.")]})
    game = play(script(body), outside)
    assert conversation(outside.requests[-1]) == [
        ("system", "Be brief."),
        ("user", "Hello."),
        ("assistant", "Hi."),
        ("user", "News.\n\nGo."),
        ("assistant", ""),
        ("tool", "a noted x"),
        ("assistant", "Finished."),
        ("user", "(no message)"),
    ]
    assert game.metrics() == {"said": 9, "done": 1, "undefined": None}


def test_together_overlaps_the_calls_and_keeps_the_order_listed():
    async def body(self):
        agents = [self.spawn(name, "", role=name) for name in "abc"]
        turns = await self.together(agent.ask("Go.") for agent in agents)
        self.world.emit(None, "heard", order=[turn.agent for turn in turns], none=await self.together([]))

    barrier = asyncio.Barrier(3)
    (heard,) = play(script(body), Outside(before=lambda request: barrier.wait())).events("heard")
    assert (heard["order"], heard["none"], heard["time"] <= 15) == (["a", "b", "c"], [], True)


def test_a_race_abandons_the_loser_whose_turn_still_lands_before_its_next():
    async def body(self):
        a = self.spawn("a", "", [note])
        late = await self.race(a.work("Go."), self.sleep(1))
        self.world.emit(None, "raced", late=late is None)
        self.world.emit(None, "raced", late=(await self.race(self.sleep(100), a.ask("Again."))) is None)

    outside = Outside({"a": [calling("note", text="x")]})
    first, second = play(script(body), outside).events("raced")
    assert (first["time"], first["late"], second["late"]) == (1, True, False)
    assert [conversation(request)[-2:] for request in outside.requests][1:] == [
        [("tool", "a noted x"), ("user", "Again.")]
    ]


def test_an_agent_that_a_limit_has_ended_gives_none():
    async def body(self):
        a, b = self.spawn("a", "", [note]), self.spawn("b", "")
        results = [await a.work("Go."), await b.ask("Go."), await b.ask("Well?")]
        self.ending = "over"
        self.spawn("c", "")
        return {"nones": results.count(None), "named": (a.ending, b.ending) == ("turn_limit", "refusal")}

    replies = {"a": [answering(call("note", text="x"))] * 3, "b": [saying("", stop="refusal")]}
    game = play(script(body), replies, turn_limit=2)
    assert game.metrics() == {"nones": 3, "named": 1}
    assert endings(game) == {"a": ("turn_limit", 2), "b": ("refusal", 1), "c": ("over", 0)}


def test_an_error_in_one_strand_reaches_play_and_ends_the_others():
    async def body(self):
        async def failing():
            await self.sleep(1)
            raise KeyError

        async def ticking():
            while True:
                await self.sleep(0.4)
                self.world.emit(None, "tick")

        with pytest.raises(KeyError):
            await self.together(ticking(), self.together(failing(), ticking()))
        await self.sleep(10)

    assert [tick["time"] for tick in play(script(body)).events("tick")] == [0.4, 0.4, 0.8, 0.8]


@pytest.mark.parametrize(
    "foreign", [lambda: asyncio.sleep(0), lambda: asyncio.sleep(5), lambda: asyncio.to_thread(int)]
)
def test_awaiting_anything_foreign_names_self_call_and_the_line(foreign):
    async def body(self):
        await foreign()

    assert all(words in error_of(body) for words in ("self.call", "await foreign()"))


async def forgets_the_agent(self):
    self.spawn("a", "", [lambda item: item])


async def passes_a_turn(self):
    a = self.spawn("a", "")
    await a.ask(await a.ask("Go."))


async def never_stops(self):
    a = self.spawn("a", "")
    while True:
        await a.ask("Go.")


async def returns_text(self):
    return {"winner": "a"}


async def returns_a_number(self):
    return 3


async def awaits_too_early(self):
    await self.together(await self.spawn("a", "").ask("Go."), 3)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (forgets_the_agent, "must take `agent`"),
        (passes_a_turn, "Pass on its `.text`"),
        (never_stops, "'a' has ended by turn_limit"),
        (returns_text, "The score for 'winner' is 'a'"),
        (returns_a_number, "Return a dict"),
        (awaits_too_early, "Leave out `await`"),
        (lambda self: {}, "async def play"),
    ],
)
def test_a_mistake_is_named(body, words):
    assert words in error_of(body, turn_limit=2)
