"""The `calls` stream: model calls and their cost."""

from datetime import date
from typing import Literal

from shared.events.base import Event, Record, Time
from shared.events.recommendations import PriceKind

Outcome = Literal[
    "ok", "timeout", "busy", "unreachable", "bad_key", "no_credit", "rejected", "refused",
    "cut_off", "malformed",
]  # fmt: skip
Limit = Literal[
    "halt", "pause", "daily_calls", "daily_usd", "jobs_daily_calls", "jobs_daily_usd", "max_calls",
    "max_usd",
]  # fmt: skip


def budget_trail(day: date, *, of_jobs: bool = False) -> str:
    """The trail of one day's calls, for cards or for jobs, from which the caps are enforced."""
    return f"@budget/{day}/jobs" if of_jobs else f"@budget/{day}"


def job_budget_trail(job_id: str) -> str:
    """The trail of one job's calls, from which its own caps are enforced."""
    return f"@purse/{job_id}"


def provider_trail(provider: str) -> str:
    """The trail of a provider's pauses, and of the calls that ended them."""
    return f"@provider/{provider}"


class Spent(Record, frozen=True, kw_only=True):
    """What counts against the caps of a day or of a job."""

    calls: int = 0
    usd: float = 0.0
    prices: tuple[PriceKind, ...] = ()  # The kinds of price in `usd`.
    lost: bool = False  # The record was deleted from Redis, so the totals are unknown.


class CallEvent(Event, frozen=True, kw_only=True):
    stream = "calls"
    gap_trails = ("@budget/", "@purse/")

    call_id: str  # The day, and the call's number in it. Jobs' calls are numbered apart.
    about: str
    agent: str
    model: str
    day: date
    provider: str  # Its name and a hash of the key in use, so that a new key is not paused.
    prompt_hash: str
    counted_usd: float | None  # This call's part in `spent`. Older events may have None.
    spent: Spent  # The day's totals after this event, so that only the last need be read.
    job_id: str | None = None  # With one, `spent` is that of the day's jobs, not of its cards.
    job_spent: Spent | None = None  # That job's totals after this event.
    documents: tuple[str, ...] = ()  # The reference materials that the prompt drew on.
    price: PriceKind | None = None

    @property
    def subject(self) -> str:
        return self.about

    @property
    def trails(self) -> tuple[str, ...]:
        if self.job_id is None:
            return (self.about, budget_trail(self.day))
        return (self.about, budget_trail(self.day, of_jobs=True), job_budget_trail(self.job_id))


class CallReserved(CallEvent, frozen=True, kw_only=True, tag="call.reserved.v1"):
    """A call, and the most that it can cost, were counted against the day's caps."""


class CallFinished(CallEvent, frozen=True, kw_only=True, tag="call.finished.v1"):
    """A call succeeded or failed. If its token count is unknown, the reserved cost is kept."""

    outcome: Outcome
    failure: str | None
    input_tokens: int | None
    output_tokens: int | None
    latency_ms: int
    ends_pause: bool = False

    @property
    def usd(self) -> float | None:
        """What it really cost, if that is known."""
        return None if self.input_tokens is None else self.counted_usd

    @property
    def trails(self) -> tuple[str, ...]:
        also = [provider_trail(self.provider)] if self.ends_pause else []
        return (*super().trails, *also)


class ProviderPaused(Event, frozen=True, kw_only=True, tag="provider.paused.v1"):
    """A provider refused its key or has no credit, and gets no calls for a while."""

    stream = "calls"

    provider: str
    cause: str
    until: Time

    @property
    def subject(self) -> str:
        return provider_trail(self.provider)
