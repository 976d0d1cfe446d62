"""The fake model's replies, and its own count of their cost."""

import random

from ops.chaos.plan import JOB_MODEL, PAID_MODEL, USD_PER_MILLION_TOKENS
from tests.committee.scripts import says
from tests.earnings.studies import Script
from tests.fakes.models import HANG, HANG_UP, OVERLOADED, RATE_LIMITED, Asked, Fault, Reply
from tests.research.replies import a_synthesis, an_opinion

ERRORS = (Fault(500), RATE_LIMITED, OVERLOADED, HANG_UP)
_BASE_FAILURE_RATE = 0.05


class Model:
    """A script for `fake_models`. It uses every token allowed, so that the budget is reached."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self.failing_with: tuple[object, ...] = ()
        self.calls = self.job_calls = self.failures = 0
        self.usd = 0.0

    def __call__(self, asked: Asked) -> object:
        tokens = len(asked.system + asked.user) // 4, asked.body["max_tokens"]
        reply: object = Reply(_answer(asked), self._rng.uniform(0, 0.4), tokens=tokens)
        if self.failing_with or self._rng.random() < _BASE_FAILURE_RATE:
            reply = self._rng.choice(self.failing_with or (*ERRORS, HANG))
            if reply is HANG and asked.model == JOB_MODEL:  # A job would wait for minutes.
                reply = HANG_UP
            self.failures += 1
        self.job_calls += asked.model == JOB_MODEL
        self.calls += asked.model != JOB_MODEL
        # An answer that never arrives is billed all the same.
        if asked.model == PAID_MODEL and not isinstance(reply, Fault):
            self.usd += sum(tokens) * USD_PER_MILLION_TOKENS / 1e6
        return reply


def _answer(asked: Asked) -> object:
    return job_answer(asked) if asked.model == JOB_MODEL else says()(asked)


def job_answer(asked: Asked) -> object:
    fields = asked.schema["properties"]
    if "findings" in fields:
        return an_opinion("The business is growing.", cites="p1")
    if "key_findings" in fields:
        return a_synthesis()
    return {"facts": ["p1"], "verdict": "verified"} if "verdict" in fields else Script()(asked)
