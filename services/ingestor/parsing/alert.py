"""Parses one alert body into a signal, a circuit breaker or the reason that it is refused."""

import hashlib
import json
from collections.abc import Mapping
from datetime import datetime
from operator import itemgetter
from typing import cast

import msgspec

from services.ingestor.parsing import levels, price_and_score
from services.ingestor.parsing.alert_types import read_kind, read_strategy, read_trigger
from services.ingestor.parsing.body import MAX_BODY_BYTES, check_bytes
from services.ingestor.parsing.exit_alert import read_exit
from services.ingestor.parsing.fields import Fields
from services.ingestor.parsing.refusal import Incomplete, IsExit, Refusal
from services.ingestor.parsing.sentences import NO_PATTERNS, Patterns
from services.ingestor.parsing.sides import read_direction
from services.ingestor.parsing.symbols import read_symbol
from services.ingestor.parsing.times import read_firing_time, read_stated_time, read_timeframe
from services.ingestor.secret import REDACTED, as_text, redact, redact_fields
from shared.config.rules import StrategyRules
from shared.config.strategies import BUILT_IN
from shared.events.alerts import AlertType, Breaker, Exit, Signal
from shared.formats.text import clip

# For the message box of a TradingView alert. The trader sets the direction.
TEMPLATE = (
    '{"ticker": "{{ticker}}", "exchange": "{{exchange}}", "direction": "LONG", '
    '"price": "{{close}}", "interval": "{{interval}}", "timenow": "{{timenow}}"}'
)
UNASSIGNED_ID = "unnamed"  # The id of a signal that is read but not yet stored.
CLIPPED_BODY_CHARS = 2000

_OTHER_TIME_KEYS = ("time", "date", "datetime", "bartime", "signaltime", "alerttime", "ts")
_to_json = json.JSONEncoder(check_circular=False).encode


class ParsedAlert(msgspec.Struct, frozen=True):
    alert: Signal | Breaker | str  # A string is the reason that it is neither.
    body: str  # With secrets redacted, so safe to store.
    content: str  # A digest, which a resend shares.
    sender_id: str | None = None
    one_off: bool = False  # It carries its firing time or a key, so a repeat is a resend.
    fired_at: datetime | None = None  # If the alert states it.
    trade: str | None = None  # For a polled signal, a digest that its revised copies share.
    exit: Exit | None = None  # If it is no trade idea because it is an exit from a known ticker.


def read_alert(
    body: bytes,
    arrival: datetime,
    *,
    ticker: str | None = None,
    alert_type: str | None = None,
    secret: str | None = None,
    upload_error: str | None = None,
    polled: bool = False,
    patterns: Patterns = NO_PATTERNS,
) -> ParsedAlert:
    """Parse one body without raising. `ticker` and `alert_type` fill in what the body lacks.

    `upload_error` says why the body did not arrive intact, and becomes the refusal's reason.
    """
    text = redact(as_text(body), secret)
    ticker, alert_type = redact(ticker or "", secret), redact(alert_type or "", secret)
    redacted = redact_fields(text)
    content: object = redacted
    sender_id, one_off, fired_at, trade = None, False, None, None
    claim, is_exit = None, None
    alert: Signal | Breaker | str
    try:
        if upload_error:
            raise Refusal(upload_error)
        check_bytes(body)
        pairs, claim = patterns.read(text)
        pairs[:] = [pair for pair in pairs if pair[1] != REDACTED]
        content, fields = sorted(pairs, key=itemgetter(0)), Fields(pairs)
        sender_id = fields.text(("signalid", "id"), MAX_BODY_BYTES)
        fired_at = read_firing_time(fields, arrival)
        one_off = bool(fields.text(("idempotencykey",)) or fired_at)
        kind, strategy = read_kind(fields, alert_type), read_strategy(fields, alert_type)
        if claim:
            content = (content, claim.sentence)
            if claim.strategy in BUILT_IN:
                kind = cast(AlertType, claim.strategy)
            else:
                strategy = claim.strategy
        if kind == "circuit_breaker":
            alert = _breaker(fields, fired_at or arrival)
        else:
            alert = _signal(fields, kind, strategy, fired_at or arrival, ticker)
            trade = _trade_digest(alert, fields) if polled else None
    except Incomplete as refusal:
        is_exit = None if claim else patterns.exit_in(text)
        alert = (
            str(is_exit or refusal) if is_exit or claim else patterns.explain(text, str(refusal))
        )
    except IsExit as refusal:
        alert, is_exit = str(refusal), refusal
    except Refusal as refusal:
        alert = str(refusal)
    return ParsedAlert(
        alert=alert,
        body=clip(redacted, CLIPPED_BODY_CHARS) if len(body) > MAX_BODY_BYTES else redacted,
        content=digest(content, ticker, alert_type),
        sender_id=sender_id,
        one_off=one_off,
        fired_at=fired_at,
        trade=trade,
        exit=read_exit(text, is_exit, fired_at or arrival, ticker, alert_type) if is_exit else None,
    )


def find_mismatch(text: str, strategies: Mapping[str, StrategyRules]) -> str | None:
    """Say where a body leaves these strategies' patterns, unless one of them claims it."""
    patterns = Patterns(strategies)
    try:
        _, claim = patterns.read(text)
    except Incomplete:
        claim = None
    except Refusal:
        return None
    return None if claim else patterns.mismatch(text).cause


def digest(*parts: object) -> str:
    return hashlib.blake2b(_to_json(parts).encode(), digest_size=16).hexdigest()


def _trade_digest(signal: Signal, fields: Fields) -> str:
    """Identify a polled row by its trade, since the API rescores rows and adds fields to them.

    With no time or price, only the score and targets distinguish one row from the next.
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


def _signal(
    fields: Fields, alert_type: AlertType, strategy: str | None, fired_at: datetime, ticker: str
) -> Signal:
    symbol = read_symbol(fields, ticker)
    direction = read_direction(fields, symbol.ticker)
    entry, price = levels.read_entry(fields), price_and_score.read_price(fields)
    return Signal(
        id=UNASSIGNED_ID,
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
        strategy=strategy,
        # Last, since it takes the fields that the parsers above did not use.
        metadata=fields.extras() | ({"exchange": symbol.exchange} if symbol.exchange else {}),
    )
