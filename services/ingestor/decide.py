"""Deduplicates resent alerts and assigns signal ids."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from services.ingestor.parsing.alert import ParsedAlert, digest
from shared.events.alerts import (
    AlertRefused,
    AlertStored,
    Breaker,
    BreakerReceived,
    ExitReceived,
    Receipt,
    Signal,
    SignalReceived,
    identity_trail,
)
from shared.events.base import ONE_OFF_RESEND_WINDOW, SIGNAL_ID_PATTERN, Event

RESEND_WINDOW = timedelta(seconds=60)
_SIGNAL_ID = re.compile(SIGNAL_ID_PATTERN)

Origin = Literal["webhook", "poll", "send", "manual"]


class Arrival(Struct, frozen=True):
    parsed: ParsedAlert
    origin: Origin
    at: datetime
    stored_as: str | None = None  # The identity of a polled row with the same trade.

    @property
    def refused(self) -> bool:
        return isinstance(self.parsed.alert, str) and not self.parsed.exit

    @property
    def identity(self) -> str:
        """The upstream API may revise a row, so identify it by its id, or else by its trade."""
        if self.origin == "poll" and self.parsed.sender_id:
            return digest("poll", self.parsed.sender_id)
        return self.parsed.trade or self.parsed.content

    @property
    def resend_trails(self) -> list[str]:
        parsed, copy = self.parsed, self.stored_as
        if parsed.sender_id:  # A copy with no id may have come first, which only a time can show.
            copy = parsed.trade if parsed.fired_at else None
        return [identity_trail(each) for each in (self.identity, parsed.content, copy) if each]

    @property
    def wanted_id(self) -> str | None:
        """The sender's id. A refusal leaves it free for a corrected alert, unless it was polled."""
        wanted = self.parsed.sender_id
        # An exit's id is often its entry's, or an order's label such as `TP1`.
        if (self.refused or self.parsed.exit) and self.origin != "poll":
            return None
        return wanted if wanted and _SIGNAL_ID.match(wanted) else None


class Outcome(NamedTuple):
    """The reply to the sender."""

    signal_id: str
    duplicate: bool
    error: str | None = None  # Why it was refused, or that it is an exit from nothing held.


def trails_to_read(arrivals: Iterable[Arrival]) -> list[str]:
    return [trail for each in arrivals for trail in (*each.resend_trails, each.wanted_id) if trail]


def decide(
    arrivals: Sequence[Arrival], latest: Mapping[str, Event | None]
) -> tuple[list[AlertStored], list[Outcome]]:
    """Return the events to store and each arrival's outcome.

    `latest` has the last event of each existing trail, or None if that event is archived and so
    older than any resend window.
    """
    latest = dict(latest)
    events, outcomes = [], []
    for arrival in arrivals:
        event = _original(arrival, latest)
        duplicate = event is not None
        if not duplicate and _is_archived_poll(arrival, latest):
            outcomes.append(Outcome(arrival.wanted_id or "", duplicate=True))
            continue
        if event is None:
            event = _to_event(arrival, _signal_id(arrival, latest))
            events.append(event)
            latest.update(dict.fromkeys(event.trails, event))
        error = event.reason if isinstance(event, AlertRefused) else None
        outcomes.append(Outcome(event.subject, duplicate, error))
    return events, outcomes


def _original(arrival: Arrival, latest: Mapping[str, Event | None]) -> AlertStored | None:
    """Return the stored alert that this one repeats."""
    window = ONE_OFF_RESEND_WINDOW if arrival.parsed.one_off else RESEND_WINDOW
    for earlier in map(latest.get, arrival.resend_trails):
        if not isinstance(earlier, AlertStored):
            continue
        if arrival.origin == "poll":  # The API may list a row for any length of time.
            return earlier
        if arrival.at - earlier.at <= window and arrival.refused == (type(earlier) is AlertRefused):
            return earlier
    return None


def _is_archived_poll(arrival: Arrival, latest: Mapping[str, Event | None]) -> bool:
    return arrival.origin == "poll" and any(trail in latest for trail in arrival.resend_trails)


def _signal_id(arrival: Arrival, used: Mapping[str, object]) -> str:
    if (wanted := arrival.wanted_id) and wanted not in used:
        return wanted
    return "sig_" + digest(arrival.identity, arrival.at.timestamp(), arrival.refused)[:16]


def _to_event(arrival: Arrival, signal_id: str) -> AlertStored:
    at = arrival.at
    receipt = Receipt(origin=arrival.origin, body=arrival.parsed.body, identity=arrival.identity)
    if exit_alert := arrival.parsed.exit:
        return ExitReceived(at=at, receipt=receipt, signal_id=signal_id, exit=exit_alert)
    match arrival.parsed.alert:
        case Signal() as signal:
            return SignalReceived(at=at, receipt=receipt, signal=replace(signal, id=signal_id))
        case Breaker() as breaker:
            return BreakerReceived(at=at, receipt=receipt, signal_id=signal_id, breaker=breaker)
        case reason:
            return AlertRefused(at=at, receipt=receipt, signal_id=signal_id, reason=reason)
