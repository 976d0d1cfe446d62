"""The health of external inputs: data feeds, alert sources and model providers."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal

import msgspec

from shared.config.rules import WatchdogRules
from shared.events.alerts import SignalReceived
from shared.events.base import Event
from shared.events.health_records import Poll
from shared.events.model_calls import CallFinished
from shared.events.regime import RegimeObserved
from shared.formats.numbers import show_span
from shared.formats.text import one_line
from shared.trading.hours import new_york_date, session
from shared.views.model_spending import last_pause
from shared.views.regime import REGIME_MAX_AGE

_FAILURES_IN_A_ROW = 3
_OUTAGE_OUTCOMES = ("timeout", "busy", "unreachable", "bad_key", "no_credit", "rejected")


class Feed(msgspec.Struct, frozen=True):
    name: str
    state: Literal["ok", "stale", "unknown", "off"]  # Unknown until it has first been asked.
    at: datetime | None = None
    note: str | None = None


class Source(msgspec.Struct, frozen=True):
    name: str
    last_heard: datetime
    state: Literal["ok", "quiet", "retired"]
    quiet_after_hours: float


def regime_feed(observed: RegimeObserved | None, poll_seconds: float, now: datetime) -> Feed:
    """Whether the regime is still being measured. Only a good reading is repeated on a timer."""
    if observed is None:
        return Feed("regime", "unknown")
    if not observed.readings:
        return Feed("regime", "off")
    age = now - observed.at
    is_good = any(reading.status == "ok" for reading in observed.readings)
    if is_good and age > REGIME_MAX_AGE + timedelta(seconds=poll_seconds):
        return Feed("regime", "stale", observed.at, f"it was last measured {show_span(age)} ago")
    return Feed("regime", "ok" if is_good else "unknown", observed.at)


def reading_feed(name: str, source: str, observed: RegimeObserved | None) -> Feed:
    for reading in observed.readings if observed else ():
        if reading.source == source:
            return Feed(name, "ok" if reading.status == "ok" else "stale", reading.at, reading.note)
    return Feed(name, "unknown")


def upstream_feed(poll: Poll | None, observed: RegimeObserved | None) -> Feed:
    """Its signals and its bias are one feed, since they mostly fail together."""
    if poll and poll.failure:
        return Feed("upstream", "stale", poll.at, f"the last poll failed: {poll.failure}")
    bias = reading_feed("upstream", "upstream", observed)
    return Feed("upstream", "ok", poll.at) if poll and bias.state != "stale" else bias


def source_of(alert: SignalReceived) -> str | None:
    """The alert's strategy, or else its type. A review or a confirmed whale has no source."""
    signal = alert.signal
    if signal.override or signal.whale:
        return None
    return one_line(signal.strategy or "", 60).lower() or signal.alert_type


def sources_in(
    last_seen: Mapping[str, datetime], rules: WatchdogRules, now: datetime
) -> list[Source]:
    own_hours = {name.lower(): hours for name, hours in rules.sources.items()}
    sources = []
    for name, at in sorted(last_seen.items()):
        if hours := own_hours.get(name, rules.quiet_hours):
            sources.append(Source(name, at, "quiet" if _traded(hours, at, now) else "ok", hours))
        else:
            sources.append(Source(name, at, "retired", 0))
    return sources


def _traded(hours: float, since: datetime, now: datetime) -> bool:
    """Whether the NYSE has been open for at least `hours` between two times."""
    left, day = timedelta(hours=hours), new_york_date(since)
    if now - since < left:
        return False
    while left > timedelta() and day <= new_york_date(now):
        if found := session(day):
            left -= max(timedelta(), min(found.closes, now) - max(found.opens, since))
        day += timedelta(days=1)
    return left <= timedelta()


def model_outage(account: str, pauses: Sequence[Event], calls: Sequence[Event]) -> str | None:
    """Why a provider is down, if it is. Only a call that it answers clears the outage."""
    if pause := last_pause(pauses):
        return pause.cause
    ended = [call for call in calls if isinstance(call, CallFinished) and call.provider == account]
    failed = [call for call in ended[:_FAILURES_IN_A_ROW] if call.outcome in _OUTAGE_OUTCOMES]
    if len(failed) < _FAILURES_IN_A_ROW:
        return None
    return f"its last {len(failed)} calls failed: {failed[0].failure or failed[0].outcome}"
