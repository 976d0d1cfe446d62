"""The fake model's replies, and its own count of their cost."""

import random

from ops.chaos.plan import PAID_MODEL, USD_PER_MILLION_TOKENS
from tests.committee.scripts import says
from tests.fakes.models import HANG, HANG_UP, OVERLOADED, RATE_LIMITED, Asked, Fault, Reply

ERRORS = (Fault(500), RATE_LIMITED, OVERLOADED, HANG_UP)
_BASE_FAILURE_RATE = 0.05


class Model:
    """A script for `fake_models`. It uses every token allowed, so that the budget is reached."""

    def __init__(self, rng: random.Random) -> None:
        self._rng, self._answer = rng, says()
        self.failing_with: tuple[object, ...] = ()
        self.calls = self.failures = 0
        self.usd = 0.0

    def __call__(self, asked: Asked) -> object:
        tokens = len(asked.system + asked.user) // 4, asked.body["max_tokens"]
        reply: object = Reply(self._answer(asked), self._rng.uniform(0, 0.4), tokens=tokens)
        if self.failing_with or self._rng.random() < _BASE_FAILURE_RATE:
            reply = self._rng.choice(self.failing_with or (*ERRORS, HANG))
            self.failures += 1
        self.calls += 1
        # An answer that never arrives is billed all the same.
        if asked.model == PAID_MODEL and not isinstance(reply, Fault):
            self.usd += sum(tokens) * USD_PER_MILLION_TOKENS / 1e6
        return reply
