"""Puts runs' questions to the person at the driver's terminal, one at a time."""

import queue
import threading
from functools import partial

from pipeline.core.encoding import to_json
from pipeline.core.errors import RunPaused
from pipeline.core.records import Effect, Reply
from pipeline.models import human
from pipeline.runtime.budget.gate import Denial
from pipeline.runtime.cluster.pool import Actor
from pipeline.runtime.sweep.inbox import Inbox
from pipeline.runtime.sweep.leases import Leases
from pipeline.runtime.sweep.stopping import Brake
from pipeline.runtime.sweep.work import Exit, Stop
from pipeline.runtime.worker.messages import AskHuman, Letter, Ruling


class People:
    def __init__(self, inbox: Inbox, leases: Leases, brake: Brake) -> None:
        self._inbox, self._leases, self._brake = inbox, leases, brake
        self._waiting: set[tuple[Actor, int]] = set()
        self._questions: queue.SimpleQueue[tuple[Actor, Letter, AskHuman]] = queue.SimpleQueue()
        # A daemon, since a read from the terminal cannot be interrupted.
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def ask(self, actor: Actor, letter: Letter, question: AskHuman) -> None:
        self._waiting.add((actor, letter.number))
        if self._brake.stop is None:
            if self._thread.ident is None:
                self._thread.start()
            self._questions.put((actor, letter, question))

    def dismiss(self, reason: str) -> None:
        for actor, number in self._waiting:
            actor.outbox.append(Ruling(number, Denial(reason)))
        self._waiting.clear()

    def _serve(self) -> None:
        while True:
            actor, letter, question = self._questions.get()
            try:
                reply = human.ask(question.request)
            except (RunPaused, OSError, UnicodeError):
                left = Stop(Exit.INTERRUPTED, "The player left.")
                return self._inbox.post_from_anywhere(partial(self._brake.halt, left))
            self._inbox.post_from_anywhere(partial(self._typed, actor, letter, question, reply))

    def _typed(self, actor: Actor, letter: Letter, question: AskHuman, reply: Reply) -> None:
        if (actor, letter.number) in self._waiting:
            self._waiting.remove((actor, letter.number))
            effect = Effect(question.key, question.request.hash, to_json(reply.to_dict()))
            actor.outbox.append(Ruling(letter.number, self._leases.store(letter.lease, effect) or reply))
