"""Combine the sources' readings into one regime, and decide when to store it."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from msgspec.structs import replace

from services.context.decide import UPSTREAM, worst
from shared.events.base import Event
from shared.events.notices import NoticeRequested
from shared.events.regime import RULE, Bias, Defcon, Reading, Regime, RegimeObserved
from shared.formats.numbers import show_span
from shared.views.regime import NEVER_MEASURED, RegimeView

UPSTREAM_BIAS_MAX_AGE = timedelta(days=1)
STORE_EVERY = timedelta(minutes=15)
_CLOCK_SKEW = timedelta(minutes=1)


class Poll(NamedTuple):
    """One reading from each configured source. One that failed is `unavailable`."""

    at: datetime
    readings: Sequence[Reading]


def last_reading(view: RegimeView, source: str) -> Reading | None:
    readings = view.observed.readings if view.observed else ()
    return next((r for r in readings if r.source == source and r.status != "unavailable"), None)


def observe(view: RegimeView, poll: Poll, now: datetime) -> RegimeObserved:
    """The regime after a poll. It takes the poll's time, so an older poll never replaces it."""
    last = view.observed
    # One dated in the future came from a wrong clock, and must not shut out every later poll.
    if last and poll.at < last.at <= now + _CLOCK_SKEW:
        observed = last
    else:
        readings = tuple([_fall_back_to_last(reading, view) for reading in poll.readings])
        measured = _combine(readings, last.measured if last else NEVER_MEASURED, now)
        observed = RegimeObserved(
            at=poll.at, measured=measured, readings=readings, in_force=_pair(measured)
        )
        if view.pin is None:
            return observed
    return replace(observed, in_force=_pair(view._replace(observed=observed).in_force(now)))


def record(view: RegimeView, observed: RegimeObserved, now: datetime) -> list[Event]:
    """What to store of an observation: nothing, itself, or itself and a notice."""
    last = view.observed
    before = last.in_force if last else _pair(NEVER_MEASURED)
    if observed.in_force != before:
        return [observed, _notice(before, view._replace(observed=observed), now)]
    if last is None or _comparison_key(observed) != _comparison_key(last):
        return [observed]
    answered = any(reading.status == "ok" for reading in observed.readings)
    moved = [r.at for r in observed.readings] != [r.at for r in last.readings]
    return [observed] if (answered or moved) and abs(observed.at - last.at) > STORE_EVERY else []


def _fall_back_to_last(reading: Reading, view: RegimeView) -> Reading:
    if reading.status == "unavailable" and (last := last_reading(view, reading.source)):
        return replace(last, status="stale", note=f"{reading.note}; using its last reading")
    return reading


def _combine(readings: Sequence[Reading], last: Regime, now: datetime) -> Regime:
    warnings = [f"{each.source}: {each.note}" for each in readings if each.note]
    defcon = worst([reading.defcon or "GREEN" for reading in readings] or ["GREEN"])
    defcon_from = _freshest([reading for reading in readings if reading.defcon == defcon])
    bias_from = _bias_reading(readings, now)
    stale = "stale" in [reading.status for reading in readings]

    if bias_from is None and last.bias_source != "default":
        bias_from = Reading(source=last.bias_source, status="stale", at=last.at, bias=last.bias)
        warnings.append(f"No source gives a bias now: {last.bias} is the last known")
        stale = True
    if bias_from is None and defcon_from is None:
        return replace(NEVER_MEASURED, warnings=(*NEVER_MEASURED.warnings, *warnings))
    if bias_from is None:
        warnings.append("No source gives a bias: NEUTRAL is assumed")
    if defcon_from is None:
        warnings.append("No source gives a DEFCON level: GREEN is assumed")

    vix_from = _freshest([reading for reading in readings if reading.vix is not None])
    return Regime(
        bias=bias_from.bias if bias_from and bias_from.bias else "NEUTRAL",
        defcon=defcon,
        bias_source=bias_from.source if bias_from else "default",
        defcon_source=defcon_from.source if defcon_from else "default",
        status="stale" if stale else "ok",
        at=min((r.at for r in (bias_from, defcon_from) if r and r.at), default=None),
        vix=vix_from.vix if vix_from else None,
        warnings=tuple(warnings),
    )


def _bias_reading(readings: Sequence[Reading], now: datetime) -> Reading | None:
    biased = {reading.source: reading for reading in readings if reading.bias}
    feed = biased.get(UPSTREAM)
    if feed and (feed.status == "ok" or (feed.at and now - feed.at <= UPSTREAM_BIAS_MAX_AGE)):
        return feed
    return biased.get(RULE) or feed


def _freshest(readings: Sequence[Reading]) -> Reading | None:
    """The first that is not stale, else the first."""
    for reading in readings:
        if reading.status == "ok":
            return reading
    return readings[0] if readings else None


def _pair(regime: Regime) -> tuple[Bias, Defcon]:
    return regime.bias, regime.defcon


def _comparison_key(observed: RegimeObserved) -> object:
    """All but the numbers and times, which change at every poll."""
    measured = observed.measured
    sources = [(r.source, r.status, r.bias, r.defcon) for r in observed.readings]
    return _pair(measured), measured.status, measured.bias_source, sources


def _notice(before: tuple[Bias, Defcon], view: RegimeView, now: datetime) -> NoticeRequested:
    regime = view.in_force(now)
    lines = [
        f"Bias {_change(before[0], regime.bias)} ({regime.bias_source}).",
        f"DEFCON {_change(before[1], regime.defcon)} ({regime.defcon_source}).",
    ]
    if pin := view.active_pin(now):
        lines.append(f"Your pin holds for another {show_span(pin.until - now)}.")
    return NoticeRequested(
        at=now,
        topic="regime",
        title=f"Regime: {regime.bias}, DEFCON {regime.defcon}",
        text="\n".join([*lines, *regime.warnings]),
    )


def _change(old: str, new: str) -> str:
    return f"stays {new}" if old == new else f"goes from {old} to {new}"
