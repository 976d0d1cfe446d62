"""The gates, the committee and the trader, compared on graded signals."""

from datetime import date, datetime

import msgspec

from shared.events.lessons import TakesRecord
from shared.trading.confidence_intervals import Mean, Rate

STREAMS: tuple[str, ...] = ("verdicts", "recommendations", "decisions", "whales", "outcomes")

WHAT_R_IS = "R is the underlying's move in units of the risk to the stop, not option profit."


class TradeStats(msgspec.Struct, frozen=True):
    """What some signals did, whether or not anyone took them."""

    trades: int  # Graded and filled. The rates and means are of these alone.
    wins: int  # Reached their first target.
    not_filled: int
    pending: int  # Deferred trades included.
    win_rate: Rate
    mean_r: Mean
    total_r: float
    profitable: int  # Ended above 0R, at a target or not.
    profitable_rate: Rate
    profit_factor: float | None  # Gains over losses. None if no trade lost.
    max_drawdown_r: float  # The deepest fall of the running total, as the trades ended.
    block_days: int


class AgainstRandom(msgspec.Struct, frozen=True):
    """Those of a strategy's trades that have random entries, each paired with its own."""

    strategy_r: float | None
    random_r: float | None
    difference: Mean


class LeftOut(msgspec.Struct, frozen=True):
    """The rows beyond a cut's limit."""

    rows: int
    trades: int
    total_r: float


class Delay(msgspec.Struct, frozen=True):
    slip_r: Mean  # From the card's price to the price at a Take. Negative is a cost.
    total_slip_r: float
    unchecked: int  # Takes with no price at the click, or no stop to measure by.
    unanswered: TradeStats  # Cards that said TAKE.


class Fills(msgspec.Struct, frozen=True):
    """What trades of the journal made, in dollars after fees. It is never mixed with R."""

    closed: int
    open: int
    win_rate: Rate
    mean_usd: Mean
    total_usd: float


class Habit(msgspec.Struct, frozen=True):
    trades: int  # The closed ones that show it.
    open: int
    usd: Mean  # What one made, against the fair comparison. The habit is costly if it is negative.
    cost_usd: float | None  # Of them all. It is a finding only if the sign of `usd` is negative.


class RealDollars(msgspec.Struct, frozen=True):
    with_card: Fills
    without_card: Fills
    card_edge_usd: Mean  # What a trade with a card made over one without.
    habits: dict[str, Habit]  # past_stop, after_loss, oversizing, cutting_winners.


class OptionTotals(msgspec.Struct, frozen=True):
    """What one contract of each card's structure made. These are sums, and test nothing."""

    trades: int
    quoted: int
    modelled: int
    profitable: int
    total_usd: float  # The sum of the next two, and also of the four after them.
    quoted_usd: float
    modelled_usd: float
    direction_usd: float
    time_usd: float
    volatility_usd: float
    spread_usd: float  # With the fees.
    right: int  # The underlying's trade ended above 0R.
    right_but_lost: int
    wrong: int  # It ended below 0R.
    wrong_but_gained: int


class OptionResults(msgspec.Struct, frozen=True):
    ways: dict[str, OptionTotals]  # cards (reviews included), committee, trader.
    by_basis: dict[str, OptionTotals]
    by_kind: dict[str, OptionTotals]
    unpriced: int  # Filled cards whose structure has no grade.


class Curves(msgspec.Struct, frozen=True):
    """Each way's R so far, at the end of each day on which a trade ended."""

    days: list[date]
    total_r: dict[str, list[float]]
    drawdown_r: dict[str, list[float]] = {}  # The day's deepest fall from the highest total.


class Scorecard(msgspec.Struct, frozen=True):
    about: str
    since: datetime | None
    results: dict[str, int]  # Of every signal, repeats included.
    deferred: int  # Graded trades that no figure counts yet, because older signals are still open.
    ways: dict[str, TradeStats]  # every_signal, every_card, committee, trader.
    edges: dict[str, Mean]  # In R a trade: what one way has over another.
    overrides: dict[str, TradeStats]
    gates: dict[str, TradeStats]  # What each one stopped.
    by_alert_type: dict[str, TradeStats]
    by_bias: dict[str, TradeStats]
    by_defcon: dict[str, TradeStats]
    by_conviction: dict[str, dict[str, TradeStats]]  # By call, and then by conviction.
    by_made_by: dict[str, TradeStats]  # Of the cards that said TAKE.
    delay: Delay
    fills: Fills
    real_dollars: RealDollars
    options: OptionResults
    curves: Curves
    by_strategy: dict[str, TradeStats]
    against_random: dict[str, AgainstRandom]  # For each of `by_strategy`.
    strategy_curves: dict[str, Curves]  # `strategy` and `random`, for the first few of those.
    by_side: dict[str, TradeStats]
    by_strategy_side_regime: dict[str, dict[str, dict[str, TradeStats]]]  # The regime is the bias.
    by_ticker: dict[str, TradeStats]
    by_hold: dict[str, TradeStats]
    left_out: dict[str, LeftOut]  # By the name of the cut, if it has too many rows.
    takes_by_strategy: dict[str, TakesRecord] = {}  # For those of `by_strategy` with a graded card.

    @property
    def graded(self) -> int:
        return sum(self.results.values()) - self.results["PENDING"]

    @property
    def has_answers(self) -> bool:
        """Whether the card of any trade was answered or expired. In a backtest none is."""
        return self.edges["trader"].count > 0
