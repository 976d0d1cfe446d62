"""When a card expires, and the clock on which its time is counted."""

from datetime import datetime, timedelta

from shared.config.rules import CardRules
from shared.events.alerts import Asset, Signal
from shared.trading.holding import hold_ends, hold_sessions
from shared.trading.hours import add_trading_time
from shared.trading.strategies import Strategy
from shared.trading.timeframes import candle_length

_DAY = timedelta(days=1)
_LONGEST = timedelta(days=366)


def card_expiry(signal: Signal, strategy: Strategy, rules: CardRules, now: datetime) -> datetime:
    """The strategy's own expiry. Otherwise the desk's, which an intraday hold cuts short."""
    own, candle = strategy.own, candle_length(signal.timeframe)
    if own.expire_minutes:
        return add_card_time(signal, now, timedelta(minutes=own.expire_minutes))
    if own.expire_candles and candle and not signal.override:
        span = _trading_time_of(candle, signal.asset) * own.expire_candles
        return add_card_time(signal, now, min(span, _LONGEST))
    expires_at = add_card_time(signal, now, timedelta(minutes=rules.expire_minutes))
    if signal.hold and signal.hold[-1] in "mh":
        return min(expires_at, hold_ends(signal.asset, now, signal.hold))
    return expires_at


def add_card_time(signal: Signal, at: datetime, span: timedelta) -> datetime:
    """Only trading time counts for a daily or longer alert, since it fires as the market closes.

    A signal that was stored without a hold keeps the wall time that its card was given.
    """
    candle = candle_length(signal.timeframe)
    if signal.hold and candle and candle >= _DAY:
        return add_trading_time(signal.asset, at, span)
    return at + span


def _trading_time_of(candle: timedelta, asset: Asset) -> timedelta:
    """How long the market is open during one candle: 6.5 hours for a stock's daily one."""
    if candle < _DAY:
        return candle
    sessions = candle.days if candle.days < 7 else hold_sessions(asset, "1w") * candle.days / 7
    return timedelta(hours=sessions / hold_sessions(asset, "1h"))
