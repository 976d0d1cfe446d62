"""One body in, and one reading out: a signal, a circuit breaker or the cause of a refusal."""

import hashlib
import json
from datetime import datetime
from operator import itemgetter

import msgspec

from services.ingestor.parsing import levels, price_and_score
from services.ingestor.parsing.alert_types import read_kind, read_trigger
from services.ingestor.parsing.body import MAX_BODY_BYTES, check_bytes, read_body
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import Refusal
from services.ingestor.parsing.sides import read_direction
from services.ingestor.parsing.symbols import read_symbol
from services.ingestor.parsing.times import read_firing_time, read_stated_time, read_timeframe
from services.ingestor.secret import HIDDEN, as_text, hide_secret, hide_secret_fields
from shared.events.alerts import AlertType, Breaker, Signal
from shared.formats.text import clip

# For the message box of an alert in TradingView. Its side is for the trader to set.
TEMPLATE = (
    '{"ticker": "{{ticker}}", "exchange": "{{exchange}}", "direction": "LONG", '
    '"price": "{{close}}", "interval": "{{interval}}", "timenow": "{{timenow}}"}'
)
UNNAMED = "unnamed"  # The id of a signal that is read but not yet stored.
CLIPPED_BODY_CHARS = 2000

_OTHER_TIME_KEYS = ("time", "date", "datetime", "bartime", "signaltime", "alerttime", "ts")


class Reading(msgspec.Struct, frozen=True):
    alert: Signal | Breaker | str  # Text is the cause of a refusal.
    body: str  # Fit to be stored: it holds no secret.
    content: str  # A digest, which a resend shares.
    sender_id: str | None = None
    one_off: bool = False  # It carries its firing time or a key, so it never recurs by chance.
    fired_at: datetime | None = None  # If it says.
    trade: str | None = None  # For a polled signal, a digest that its revised copies share.


def read_alert(
    body: bytes,
    arrival: datetime,
    *,
    ticker: str | None = None,
    alert_type: str | None = None,
    secret: str | None = None,
    damage: str | None = None,
    polled: bool = False,
) -> Reading:
    """Read one body; this never raises. `ticker` and `alert_type` fill what the body lacks.

    `damage` is why the body did not arrive whole, and so the cause of its refusal.
    """
    text = hide_secret(as_text(body), secret)
    ticker, alert_type = hide_secret(ticker or "", secret), hide_secret(alert_type or "", secret)
    kept = hide_secret_fields(text)
    content: object = kept
    sender_id, one_off, fired_at, trade = None, False, None, None
    alert: Signal | Breaker | str
    try:
        if damage:
            raise Refusal(damage)
        check_bytes(body)
        pairs = read_body(text)
        pairs[:] = [pair for pair in pairs if pair[1] != HIDDEN]
        content, fields = sorted(pairs, key=itemgetter(0)), Fields(pairs)
        sender_id = fields.text(("signalid", "id"), MAX_BODY_BYTES)
        fired_at = read_firing_time(fields, arrival)
        one_off = bool(fields.text(("idempotencykey",)) or fired_at)
        kind = read_kind(fields, alert_type)
        if kind == "circuit_breaker":
            alert = _breaker(fields, fired_at or arrival)
        else:
            alert = _signal(fields, kind, fired_at or arrival, ticker)
            trade = _trade_digest(alert, fields) if polled else None
    except Refusal as refusal:
        alert = str(refusal)
    return Reading(
        alert=alert,
        body=clip(kept, CLIPPED_BODY_CHARS) if len(body) > MAX_BODY_BYTES else kept,
        content=digest(content, ticker, alert_type),
        sender_id=sender_id,
        one_off=one_off,
        fired_at=fired_at,
        trade=trade,
    )


def digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def _trade_digest(signal: Signal, fields: Fields) -> str:
    """The upstream API rescores a row, and adds other fields to it in each of its lists.

    So a row is known by its trade. With no time or price, only its score tells it from the next.
    """
    fired_at = read_stated_time(fields)
    times = [str(field.value) for field in fields.stated(_OTHER_TIME_KEYS)]
    when = int(fired_at.timestamp()) if fired_at else times
    price = signal.entry or signal.price
    return digest(
        "trade",
        (signal.ticker, signal.foreign_venue, signal.direction),
        (signal.alert_type, signal.strategy, signal.timeframe),
        (when, price, signal.stop),
        None if when or price else (signal.score, signal.targets),
    )


def _breaker(fields: Fields, fired_at: datetime) -> Breaker:
    return Breaker(
        trigger=read_trigger(fields),
        fired_at=fired_at,
        severity=fields.text(("severity",)),
        details=fields.text(("details", "description", "message"), 500),
    )


def _signal(fields: Fields, alert_type: AlertType, fired_at: datetime, ticker: str) -> Signal:
    symbol = read_symbol(fields, ticker)
    direction = read_direction(fields, symbol.ticker)
    entry, price = levels.read_entry(fields), price_and_score.read_price(fields)
    return Signal(
        id=UNNAMED,
        ticker=symbol.ticker,
        asset=symbol.asset,
        foreign_venue=symbol.foreign_venue,
        direction=direction,
        alert_type=alert_type,
        fired_at=fired_at,
        score=price_and_score.read_score(fields, alert_type),
        confidence=price_and_score.read_confidence(fields, alert_type),
        price=price or entry,
        price_is_entry=price is None and entry is not None,
        timeframe=read_timeframe(fields),
        entry=entry,
        stop=(stop := levels.read_stop(fields)),
        targets=levels.read_targets(fields, direction),
        unread_levels=levels.unread_levels(fields, entry, stop),
        strategy=fields.text(("strategy", "strategyname")),
        # Last, since it takes whatever the readers above have left.
        metadata=fields.extras() | ({"exchange": symbol.exchange} if symbol.exchange else {}),
    )
