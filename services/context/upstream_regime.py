"""The upstream API's bias composite and circuit breakers, in either reply format."""

import re
from datetime import datetime, timedelta
from typing import Any, get_args

from services.context.decide import UPSTREAM
from shared.events.alerts import Breaker
from shared.events.contexts import Fact
from shared.events.regime import Bias, Defcon, Reading
from shared.formats.dates import as_utc
from shared.formats.numbers import read_number, show_span
from shared.formats.text import one_line
from shared.market.quotes import latest_trading
from shared.net.upstream import NoSuchRoute, Upstream, UpstreamError

COMPOSITE_LAG = timedelta(hours=2)
MAX_FACTORS = 50


async def fetch_composite(api: Upstream, now: datetime) -> Reading:
    reply = await api.get("/api/bias/composite")
    bias: Bias | None = _one_of(Bias, _dig(reply, "regime") or _dig(reply, "bias_level"))
    defcon: Defcon | None = _one_of(Defcon, _dig(reply, "defcon"))
    if defcon is None and _dig(reply, "defcon"):
        raise UpstreamError("the composite's DEFCON is no level that we know")
    if bias is None and defcon is None:
        raise UpstreamError("the composite names no bias that we know")

    at = min(_time(reply.get("timestamp")) or now, now)
    stale = at < latest_trading("stock", now) - COMPOSITE_LAG
    notes = [f"the composite is {show_span(now - at)} old"] if stale else []
    if isinstance(behind := reply.get("stale_factors"), list) and behind:
        notes.append(f"stale factors: {one_line(', '.join(map(str, behind)), 120)}")
    factors = reply["factors"] if isinstance(reply.get("factors"), dict) else {}
    vix = _number(reply.get("vix")) or _number(_dig(factors, "vix_term", "raw_data", "vix"))
    return Reading(
        source=UPSTREAM,
        status="stale" if stale else "ok",
        at=at,
        bias=bias,
        defcon=defcon,
        vix=vix if vix and vix > 0 else None,
        score=_number(reply.get("composite_score")),
        factors={
            one_line(name, 40): _number(
                _dig(factor, "score") if isinstance(factor, dict) else factor
            )
            for name, factor in list(factors.items())[:MAX_FACTORS]
        },
        note="; ".join(notes) or None,
    )


async def fetch_breakers(api: Upstream, now: datetime) -> Fact[tuple[Breaker, ...]]:
    try:
        rows = _recent_rows(await api.get("/api/circuit-breaker/recent?hours=2"))
    except NoSuchRoute:
        rows = _status_rows(await api.get("/webhook/circuit_breaker/status"))
    breakers = tuple(breaker for row in rows if (breaker := _breaker(row, now)))
    lost = len(rows) - len(breakers)
    return Fact(
        source=UPSTREAM,
        status="stale" if lost else "ok",
        at=now,
        value=breakers,
        note=f"{lost} of the upstream's breakers could not be read" if lost else None,
    )


def _recent_rows(reply: Any) -> list[Any]:
    wrapped = (_dig(reply, key) for key in ("circuit_breakers", "breakers", "events", "data"))
    for rows in (reply, *wrapped):
        if isinstance(rows, list):
            return rows
    raise UpstreamError("the recent breakers did not come as a list")


def _status_rows(reply: Any) -> list[Any]:
    state = _dig(reply, "circuit_breaker")
    if _dig(state, "active") not in (True, False):
        raise UpstreamError("the breaker status does not say whether one is active")
    return [state] if state["active"] or (state.get("trigger") and _fired_at(state)) else []


def _breaker(row: Any, now: datetime) -> Breaker | None:
    active = bool(_dig(row, "active"))
    trigger = _text(_dig(row, "trigger"), 80)
    if not (trigger or active):
        return None
    fired_at, details = _fired_at(row), _text(row.get("details") or row.get("description"), 200)
    return Breaker(
        trigger=trigger or "unnamed",
        fired_at=fired_at or now,  # Listed as recent or active, so it must not drop out.
        severity=_text(row.get("severity"), 40),
        details=details if fired_at else f"(time not given) {details or ''}".strip(),
        active=active,
    )


def _fired_at(row: Any) -> datetime | None:
    return _time(row.get("timestamp") or row.get("triggered_at"))


def _dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _one_of(words: Any, value: Any) -> Any:
    word = re.sub(r"[\s-]+", "_", str(value).strip().upper())
    return word if word in get_args(words) else None


def _text(value: Any, limit: int) -> str | None:
    return None if value is None else one_line(str(value), limit) or None


def _number(value: Any) -> float | None:
    try:
        return read_number(str(value))
    except ValueError:
        return None


def _time(value: Any) -> datetime | None:
    try:
        return as_utc(datetime.fromisoformat(str(value)))
    except (ValueError, OverflowError):
        return None
