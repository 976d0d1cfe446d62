"""The option records in contexts and recommendations."""

import datetime as dt
from typing import Literal

from shared.events.base import Price, Record, Time

Right = Literal["call", "put"]
Kind = Literal["long", "debit_spread", "credit_spread"]

KIND_NAMES = {
    "long": "long option",
    "debit_spread": "debit spread",
    "credit_spread": "credit spread",
}
SHARES = 100  # In one contract.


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

    days: int  # The trading days on record, within a year.
    days_needed: int
    iv: float | None = None  # What is ranked. Like the low and the high, a yearly fraction.
    on: dt.date | None = None  # The day of its record. None if it is of the card's own quotes.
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
    rank: IvRank | None = None  # The ticker's, whatever the expiry.


class Leg(Record, frozen=True, kw_only=True):
    """One side of a structure. Volatilities are our own, from the middle of its quote."""

    symbol: str  # OCC, with no padding.
    quantity: int  # 1 or -1.
    iv: float
    exit_iv: float  # At `valued_at`. It is lower than `iv` after an earnings report.
    iv_after_report: float | None = None  # From `PricingInputs.report_at` on, if it lasts so long.


class Payoff(Record, frozen=True, kw_only=True):
    """One contract's profit in dollars if it is closed at each of these underlying prices."""

    prices: tuple[float, ...]  # Rising. They include the entry, the stop and the first target.
    now: tuple[float, ...]
    at_exit: tuple[float, ...]  # At `valued_at`.


class Valuation(Record, frozen=True, kw_only=True):
    """What one contract is modelled to make, after the bid-ask spread in and out and all fees."""

    legs: tuple[Leg, ...]  # The long one first.
    fees_usd: float  # To open and to close.
    mid: float  # The structure's price at the middle of its quotes, signed like `debit`.
    valued_at: Time  # When the move is likely to come. The next two figures assume it.
    at_target_usd: float  # At the first target. Always a gain.
    at_stop_usd: float  # Always a loss, so negative.
    at_last_target_usd: float | None = None  # When that is likely to come, if there are several.
    # If earnings come before `valued_at`, and the move that options expect would jump the stop:
    gap_price: float | None = None
    at_gap_usd: float | None = None
    hold_ends: Time
    at_late_target_usd: float  # If the target comes only when the hold ends. Always a gain.
    unmoved_usd: float  # If the underlying is still at the entry when the hold ends.
    reward_to_risk: float  # Against the gap if there is one. Rounded as it is shown.
    # For one contract, at the entry: dollars for a $1 move, a day and a volatility point.
    delta: float
    gamma: float
    theta: float
    vega: float
    profit_chance: float  # Of being past the break-even at expiry, as prices imply: 0 to 1.
    assignment: str | None = None  # A sentence, if the short leg may be assigned early.
    payoff: Payoff | None = None


class Structure(Record, frozen=True, kw_only=True):
    """A long option or a vertical spread, bought at the ask and sold at the bid."""

    long: Contract  # With their quotes as the source gave them.
    short: Contract | None = None
    debit: float  # For one share, with the underlying at the entry. Negative for a credit.
    max_loss_usd: Price  # For one contract, like the gain. With a `valuation`, both include fees.
    max_gain_usd: Price | None = None  # Only for a spread.
    break_even: float  # The underlying's price, at expiry.
    bid_ask_pct: float  # The wider of the legs' spreads, as a share of its middle.
    open_interest: int  # The lesser of the legs'.
    valuation: Valuation | None = None  # None in older events.

    @property
    def kind(self) -> Kind:
        if self.short is None:
            return "long"
        return "debit_spread" if self.debit > 0 else "credit_spread"

    @property
    def legs(self) -> tuple[Contract, ...]:
        """The long leg first."""
        return (self.long, self.short) if self.short else (self.long,)

    @property
    def quoted_debit(self) -> float:
        """The ask less the bid, as they were quoted."""
        return round((self.long.ask or 0) - ((self.short.bid or 0) if self.short else 0), 2)

    @property
    def limit_price(self) -> float:
        """The most to pay, or the least to take, for the valuation to hold."""
        return abs(self.debit)

    @property
    def cost_usd(self) -> float:
        """Before fees. Negative for a credit."""
        return round(self.debit * SHARES, 2)


class Candidate(Record, frozen=True, kw_only=True):
    """A structure and its size."""

    structure: Structure
    contracts: int | None = None  # None with no account size.
    risk_usd: float | None = None  # The most that all of them can lose.


class PricingInputs(Record, frozen=True, kw_only=True):
    """What the structures were priced with."""

    spot: float  # The underlying's price when the options were quoted.
    quoted_at: Time
    entry: float  # The underlying's price that the limit prices assume.
    entered_at: Time  # Now, or the next open.
    stop: float
    target: float
    rate_pct: float
    dividends: tuple[tuple[dt.date, float], ...] = ()  # Ex-dividend dates, and dollars a share.
    yields: tuple[tuple[dt.date, float], ...] = ()  # By expiry, beyond those dividends.
    is_european: bool = False
    is_repriced: bool = False  # Limit prices are modelled, as the entry differs from the quotes.
    fee_usd: float  # For one contract of one leg, to open or to close.
    report_at: Time | None = None  # When volatility is taken to fall, after earnings.
    is_report_measured: bool = False  # If so, volatility is taken to rise until then.


class OptionIdea(Record, frozen=True, kw_only=True):
    """An option trade for the signal, or why there is none. Code computes all of it."""

    lines: tuple[str, ...]  # For the card, in plain text.
    structure: Structure | None = None
    contracts: int | None = None  # None with no structure or no account size.
    risk_usd: float | None = None  # The most that all of them can lose.
    volatility: Volatility | None = None
    earnings: Literal["none", "before_expiry", "after_expiry", "unknown"] = "unknown"
    earnings_on: dt.date | None = None
    candidates: tuple[Candidate, ...] = ()  # Up to three. The first is `structure`.
    inputs: PricingInputs | None = None  # None with no usable chain, and in older events.
    reason: str | None = None  # Why there is no structure: a clause, with no full stop.
    warnings: tuple[str, ...] = ()  # Whole sentences, about the quotes and about earnings.
    limit_usd: float | None = None  # The most that the trade may lose. None with no account size.
