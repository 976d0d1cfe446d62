"""The `contexts` stream: the facts gathered for an admitted signal."""

import datetime as dt
from typing import Generic, TypeVar

from shared.events.alerts import Asset, Breaker, FullSignalEvent
from shared.events.base import Direction, Record, Requester, SignalId, Status, Time
from shared.events.charts import Chart, Strength
from shared.events.earnings_studies import Move
from shared.events.lessons import Lesson, PastOutcomes
from shared.events.limits import Limit
from shared.events.options import Chain, IvRank
from shared.events.regime import Reading, Regime

CATALYST_DAYS = 30  # How far ahead a context lists events.
ROW_SKIPPED = "was skipped"  # In the warning about a position that could not be read. It is stored.

T = TypeVar("T")


class Fact(Record, Generic[T], frozen=True, kw_only=True):
    """One source's answer. If unavailable its value is None, which differs from empty."""

    source: str
    status: Status
    at: Time | None = None  # The time of the data, not of the request.
    value: T | None = None
    note: str | None = None  # Why it is stale, unavailable or incomplete, for the trader.
    fallback: str | None = None  # Why the usual source failed, if `source` answered in its place.


class Catalyst(Record, frozen=True, kw_only=True):
    """A dated event that can move a price."""

    date: dt.date
    event: str
    type: str  # earnings, ex_dividend, economic, or whatever a calendar file calls it.
    impact: str | None = None


class Position(Record, frozen=True, kw_only=True):
    """One row of the positions table. A negative quantity is short."""

    ticker: str
    type: str
    strike: str | None = None
    expiration: str | None = None  # As written.
    quantity: float
    avg_cost: float | None = None
    current_price: float | None = None
    pnl: str | None = None
    sector: str = "Unknown"
    expires_on: dt.date | None = None
    expired: bool = False
    is_ambiguous: bool = False  # Its quantity or its prices may be out by a factor of 100.


class Book(Record, frozen=True, kw_only=True):
    """The trader's open positions, and what could not be read among them."""

    positions: tuple[Position, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def has_skipped_rows(self) -> bool:
        return any(ROW_SKIPPED in each for each in self.warnings)


class ExpiryCluster(Record, frozen=True, kw_only=True):
    """Several positions that expire in the same week."""

    week_of: dt.date  # Its Monday.
    tickers: tuple[str, ...]


class Exposure(Record, frozen=True, kw_only=True):
    """How a signal overlaps the positions file. Expired rows are not counted."""

    open_count: int = 0  # With what only the journal holds.
    total_usd: float = 0.0  # The market value of the priced rows, shorts counted as positive.
    unpriced_count: int = 0
    same_ticker: tuple[Position, ...] = ()
    same_sector: tuple[Position, ...] = ()  # Includes `same_ticker`, if the sector is known.
    sector_pct: float | None = None  # The signal's sector, as a share of `total_usd`.
    expiry_clusters: tuple[ExpiryCluster, ...] = ()


class Bet(Record, frozen=True, kw_only=True):
    """All that the journal, the positions file and unfilled Takes hold in one ticker."""

    ticker: str
    direction: Direction | None  # On the ticker itself. None if it is neutral, or not known.
    text: str  # Its legs and Takes, in words.
    asset: Asset = "stock"
    sector: str = "Unknown"
    foreign_venue: str | None = None
    at_stake_usd: float = 0.0  # Its worst case, before any premium received.
    is_unlimited: bool = False
    is_unsized: bool = False  # Some of it is not in `at_stake_usd`.


class Take(Record, frozen=True, kw_only=True):
    """A card that the trader took, and that no fill and no row of the positions file shows."""

    signal_id: SignalId
    ticker: str
    direction: Direction
    sector: str | None
    taken_at: Time
    foreign_venue: str | None = None
    asset: Asset = "stock"
    hold_ends: Time | None = None


class OtherSignal(Record, frozen=True, kw_only=True):
    """Another strategy's alert on the same ticker, on the same day."""

    signal_id: SignalId
    strategy: str  # May be the sender's own text.
    direction: Direction
    timeframe: str | None
    fired_at: Time
    rejected_by: str | None  # The gate that stopped it, if one did.


class Technicals(Record, frozen=True, kw_only=True):
    """Indicators over closed daily bars; None where there are too few."""

    close: float
    atr_14: float | None = None
    sma_20: float | None = None
    sma_50: float | None = None
    sma_200: float | None = None
    realised_vol_20: float | None = None  # A yearly fraction, for stocks and indices.


class Atr(Record, frozen=True, kw_only=True):
    """Wilder's average true range over 14 bars."""

    timeframe: str  # Of the bars: the signal's own, or daily if there were no others.
    value: float
    estimate: float | None = None  # For the signal's timeframe, if the bars are daily.


class EarningsOutlook(Record, frozen=True, kw_only=True):
    """Facts about an earnings report that falls inside a trade's window."""

    on: dt.date
    moves: Fact[tuple[Move, ...]]  # At earlier reports, newest first.
    chain: Fact[Chain] | None = None  # Of the first expiry after it.
    lessons: tuple[Lesson, ...] = ()  # From the ticker's study, newest first.


class NewsItem(Record, frozen=True, kw_only=True):
    """A headline or a filing. Its title and publisher are outside text: quote them as data."""

    title: str  # For a filing, its form and its items in plain words.
    publisher: str
    at: Time
    url: str | None = None  # Always https.


class Context(Record, frozen=True, kw_only=True):
    """Everything that the committee may cite. `shared.facts` fills the market facts by name."""

    regime: Regime
    readings: tuple[Reading, ...] = ()
    breakers: Fact[tuple[Breaker, ...]]
    ticker_events: Fact[tuple[Catalyst, ...]]
    macro_events: Fact[tuple[Catalyst, ...]]
    book: Fact[Book]
    exposure: Exposure | None = None  # None when the book is unknown.
    takes: tuple[Take, ...] = ()  # Not yet filled, whether or not the book is known.
    bets: tuple[Bet, ...] | None = None  # The merged book, the largest first. None in older events.
    disagreements: tuple[str, ...] = ()  # Between the journal and the positions file.
    quote: Fact[float]
    technicals: Fact[Technicals]
    atr: Fact[Atr] | None = None  # Only for a signal whose timeframe is not daily.
    chart: Fact[Chart] | None = None
    strength: Fact[Strength] | None = None  # None where SPY is no benchmark, as for gold.
    sector: Fact[str]
    market_closed: bool = False  # Only stocks and indices keep NYSE hours.
    chain: Fact[Chain] | None = None  # Only for stocks and indices.
    iv_rank: IvRank | None = None  # Only beside a chain.
    next_earnings: Catalyst | None = None  # From the sources of `ticker_events`, however far off.
    other_signals: tuple[OtherSignal, ...] = ()  # Those known when this was built.
    hindsight: PastOutcomes = PastOutcomes()
    earnings: EarningsOutlook | None = None
    limits: tuple[Limit, ...] = ()  # The loss limits that are on.
    # Newest first. None where there is no such source, as in a backtest.
    headlines: Fact[tuple[NewsItem, ...]] | None = None
    filings: Fact[tuple[NewsItem, ...]] | None = None  # 8-Ks.
    rules_id: str | None = None  # The version of the rules that its verdict names.


class Objection(Record, frozen=True, kw_only=True):
    """Why the trader wants the committee to reconsider."""

    by: Requester
    text: str  # The trader's own.


class ContextBuilt(FullSignalEvent, frozen=True, kw_only=True, tag="context.built.v1"):
    """The facts about a signal were gathered."""

    stream = "contexts"

    expires_at: Time
    context: Context
    revision: int = 1
    objection: Objection | None = None  # From the second revision on.
