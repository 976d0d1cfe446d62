"""Model usage and cost, and the caps that decide whether another call may be made."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from shared.config.rules import LlmRules
from shared.events.base import Event
from shared.events.bus_events import EntryLost
from shared.events.model_calls import (
    CallEvent,
    CallFinished,
    CallReserved,
    Limit,
    ProviderPaused,
    Spent,
)
from shared.events.recommendations import PriceKind, Usage
from shared.formats.text import counted, one_line
from shared.formats.times import show_time

_PRICES: dict[PriceKind, str] = {"own": "your", "list": "list", "assumed": "assumed"}


class Refusal(NamedTuple):
    by: Limit
    cause: str


class JobBudget(NamedTuple):
    """The most that one job may spend: `max_calls` and `max_usd` in its table of the rules."""

    calls: int
    usd: float


class Cap(NamedTuple):
    """A limit on calls and one on dollars, and how much of each is spent."""

    calls: int
    usd: float
    spent: Spent
    keys: tuple[Limit, Limit]
    per: str
    table: str | None = None  # The table of rules.toml to name in a refusal.

    def refuses(self, worst_usd: float) -> Refusal | None:
        if self.spent.lost:
            return Refusal(self.keys[0], "the record of what was spent was deleted from Redis")
        if self.spent.calls >= self.calls:
            by, cause = self.keys[0], f"the cap of {self.calls:,} calls {self.per} is reached"
        elif worst_usd and add_spend(self.spent, usd=worst_usd).usd > self.usd:
            by, cause = self.keys[1], f"a call could pass the cap of ${self.usd:,.2f} {self.per}"
        else:
            return None
        return Refusal(by, f"{cause} (raise [{self.table}] {by})" if self.table else cause)


def cards_cap(rules: LlmRules, spent: Spent) -> Cap:
    """The daily cap for cards. A card has no room to name the key, so a notice does that."""
    return Cap(rules.daily_calls, rules.daily_usd, spent, ("daily_calls", "daily_usd"), "a day")


def jobs_cap(rules: LlmRules, spent: Spent) -> Cap:
    calls, usd = rules.jobs_daily_calls, rules.jobs_daily_usd
    return Cap(calls, usd, spent, ("jobs_daily_calls", "jobs_daily_usd"), "a day for jobs", "llm")


def job_budget_cap(budget: JobBudget, spent: Spent, seat: str) -> Cap:
    return Cap(*budget, spent, ("max_calls", "max_usd"), "for one run", seat.lower())


def day_spend(budget: Sequence[Event]) -> Spent:
    """A day's totals, from the end of its trail."""
    last = budget[-1] if budget else None
    return last.spent if isinstance(last, CallEvent) else Spent(lost=isinstance(last, EntryLost))


def job_spend(budget: Sequence[Event]) -> Spent:
    """A job's totals, from the end of its budget trail."""
    last = budget[-1] if budget else None
    spent = last.job_spent if isinstance(last, CallEvent) else None
    return spent or Spent(lost=isinstance(last, EntryLost))


def usage_in(trail: Iterable[Event]) -> Usage:
    """The totals of a trail's calls. One lost in a crash counts at its reserved cost."""
    calls = {each.call_id: each for each in trail if isinstance(each, CallEvent)}.values()
    ended = [call for call in calls if isinstance(call, CallFinished)]
    costs = [call.counted_usd for call in calls if call.counted_usd is not None]
    return Usage(
        calls=len(calls),
        input_tokens=sum(call.input_tokens or 0 for call in ended),
        output_tokens=sum(call.output_tokens or 0 for call in ended),
        usd=round(sum(costs, 0.0), 9) if len(costs) == len(calls) else None,
        prices=price_kinds(call.price for call in calls),
    )


def last_pause(provider: Sequence[Event]) -> ProviderPaused | None:
    """A provider's latest pause, even if expired, unless a call has succeeded since."""
    return provider[-1] if provider and isinstance(provider[-1], ProviderPaused) else None


def refusal(
    worst_usd: float,
    caps: Iterable[Cap],
    pause: ProviderPaused | None,
    now: datetime,
    *,
    is_halted: bool,
) -> Refusal | None:
    """Why a call may not be made. Every request to a model passes here first."""
    if is_halted:
        return Refusal("halt", "the desk is halted")
    if pause and now < pause.until:
        return Refusal(
            "pause", f"{pause.cause}, so calls are paused until {show_time(pause.until)}"
        )
    return next(filter(None, (cap.refuses(worst_usd) for cap in caps)), None)


def add_spend(
    spent: Spent, calls: int = 0, usd: float = 0.0, price: PriceKind | None = None
) -> Spent:
    prices = price_kinds([*spent.prices, price])
    return replace(spent, calls=spent.calls + calls, usd=round(spent.usd + usd, 9), prices=prices)


def price_kinds(kinds: Iterable[PriceKind | None]) -> tuple[PriceKind, ...]:
    return tuple(sorted({kind for kind in kinds if kind}))


def at_prices(dollars: str, prices: Sequence[PriceKind]) -> str:
    """An amount, and the kinds of price that it was worked out from."""
    if paid := [word for kind, word in _PRICES.items() if kind in prices]:
        return f"{dollars} at {' and '.join(paid)} prices"
    return f"{dollars} on a local model" if prices else dollars


def show_spent(spent: Spent) -> str:
    """Calls and cost. Calls that were stored with no price must not be shown as free."""
    if spent.lost:
        return "unknown, since its record was deleted"
    is_counted = spent.usd or spent.prices or not spent.calls
    cost = at_prices(f"${spent.usd:,.2f}", spent.prices) if is_counted else "no cost counted"
    return f"{counted(spent.calls, 'call')}, {cost}"


def describe_call_event(event: CallReserved | CallFinished | ProviderPaused) -> str:
    if isinstance(event, ProviderPaused):
        return event.cause
    who = f"{event.agent}, {one_line(event.model)}"
    if isinstance(event, CallReserved):
        spent, whole = (event.job_spent, "job") if event.job_spent else (event.spent, "day")
        return f"{who}: call {spent.calls:,} of the {whole}"
    parts = [event.failure or "answered", f"{event.latency_ms / 1000:.1f} s"]
    if tokens := (event.input_tokens or 0) + (event.output_tokens or 0):
        parts.append(f"{tokens:,} tokens")
    if event.usd:
        parts.append(at_prices(f"${event.usd:.4f}", price_kinds([event.price])))
    return f"{who}: {', '.join(parts)}"
