"""The option records in contexts and recommendations."""

import datetime as dt
from typing import Literal

from shared.events.base import Price, Record

Right = Literal["call", "put"]


class Contract(Record, frozen=True, kw_only=True):
    """One listed option on 100 shares. Its prices are for one share."""

    right: Right
    expiry: dt.date
    strike: Price
    bid: float | None = None  # Both or neither.
    ask: float | None = None
    open_interest: int | None = None
    iv: float | None = None  # A yearly fraction: 0.25 is 25%.
    volume: int | None = None  # On the day of the quote.
    root: str | None = None  # Of its OCC symbol, such as SPXW, if the source gave one.


class Dividend(Record, frozen=True, kw_only=True):
    """A cash dividend on one share."""

    ex_date: dt.date
    amount: float
    projected: bool = False  # Its date is a guess from past ones. So may any coming amount be.


class Chain(Record, frozen=True, kw_only=True):
    """The part of an option chain that is relevant to a signal."""

    contracts: tuple[Contract, ...]
    price: float | None = None  # The underlying's at the time of the quotes, if it is known.
    dividends: tuple[Dividend, ...] | None = None  # Up to the last expiry. None if unknown.


class IvRank(Record, frozen=True, kw_only=True):
    """Where the 30-day implied volatility lies in the range that the desk has recorded."""

    days: int  # The earlier trading days on record, within a year.
    days_needed: int
    iv: float | None = None  # The latest. Like the low and the high, a yearly fraction.
    on: dt.date | None = None  # The day of `iv`.
    low: float | None = None
    high: float | None = None
    rank: float | None = None  # From 0 at the low to 100 at the high. None until it is known.


class Volatility(Record, frozen=True, kw_only=True):
    """What the options of one expiry price in, at the money."""

    expiry: dt.date
    implied: float | None = None  # Both are yearly fractions.
    realised: float | None = None
    rich: bool = False
    expected_move: float | None = None  # Either way, by the expiry: the price of the straddle.


class Structure(Record, frozen=True, kw_only=True):
    """A long option or a debit spread, bought at the ask and sold at the bid."""

    long: Contract
    short: Contract | None = None
    debit: Price  # For one share.
    max_loss_usd: Price  # For one contract, like the gain.
    max_gain_usd: Price | None = None  # Only for a spread.
    break_even: float  # The underlying's price, at expiry.
    bid_ask_pct: float  # The wider of the legs' spreads, as a share of its middle.
    open_interest: int  # The lesser of the legs'.


class OptionIdea(Record, frozen=True, kw_only=True):
    """An option trade for the signal, or why there is none. Code computes all of it."""

    lines: tuple[str, ...]  # For the card, in plain text.
    structure: Structure | None = None
    contracts: int | None = None  # None with no structure or no account size.
    risk_usd: float | None = None  # The most that all of them can lose.
    volatility: Volatility | None = None
    earnings: Literal["none", "before_expiry", "after_expiry", "unknown"] = "unknown"
    earnings_on: dt.date | None = None
