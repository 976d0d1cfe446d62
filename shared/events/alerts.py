"""The `alerts` stream: each alert that arrived, and how it was parsed."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from shared.events.base import Direction, Event, Image, Price, Record, Requester, SignalId, Time

AlertType = Literal[
    "cta_scanner",
    "sniper",
    "scout_early_warning",
    "exhaustion",
    "whale_hunter",
    "whale_flow_confirmed",
    "ict",
    "custom",
]
Asset = Literal["stock", "index", "future", "forex", "crypto"]  # An ETF is a stock.
Style = Literal["trend", "reversion"]

# Minutes or hours of trading time, or sessions or weeks: 90m, 2h, 3d, 6w.
HOLD_PATTERN = r"\A[1-9][0-9]{0,3}[mhdw]\Z"
Hold = Annotated[str, msgspec.Meta(pattern=HOLD_PATTERN)]

SAMPLE_STRATEGY = "sample_alert"
TICKER_PATTERN = r"\A[A-Z0-9][A-Z0-9.!_-]{0,23}\Z"
Ticker = Annotated[str, msgspec.Meta(pattern=TICKER_PATTERN)]

SCREENSHOT_UNREAD = "No model has read the screenshot. "  # How its description begins, until then.


class WhaleEvidence(Record, frozen=True, kw_only=True):
    """The trader's confirmation of a whale alert."""

    alert_id: SignalId
    fired_at: Time  # The whale alert's own time.
    confirmed_at: Time
    image: Image
    description: str


class Override(Record, frozen=True, kw_only=True):
    """The trader asked for this review, so no gate applies."""

    by: Requester
    of: SignalId | None = None  # The rejected signal that it reviews, if any.


class Signal(Record, frozen=True, kw_only=True):
    """A trade idea. Whatever the sender did not state is None or empty, never a guess."""

    id: SignalId
    ticker: Ticker
    direction: Direction
    alert_type: AlertType
    fired_at: Time  # The arrival, when the alert carries no firing time.
    asset: Asset = "stock"
    foreign_venue: str | None = None  # The exchange of a stock that is listed outside the US.
    score: Annotated[float, msgspec.Meta(ge=0, le=100)] | None = None
    confidence: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    price: Price | None = None
    price_is_entry: bool = False  # The alert gave only an entry, which is used as its price.
    timeframe: str | None = None  # As `shared.trading.timeframes` spells it: 15m, 4h, 1d.
    entry: Price | None = None
    stop: Price | None = None
    targets: tuple[Price, ...] = ()  # Nearest first.
    unread_levels: dict[str, str] = {}  # As written, if it is not a price: {"stop": "2%"}.
    strategy: str | None = None  # The sender's own text, like all of `metadata`.
    metadata: dict[str, Any] = {}
    whale: WhaleEvidence | None = None  # Neither of these two can come from a sender.
    override: Override | None = None
    # The gatekeeper sets these three from the rules, so that later rules cannot change a grade.
    declared: str | None = None  # The trader's `[strategies.NAME]` that it belongs to, if any.
    hold: Hold | None = None
    style: Style = "trend"

    @property
    def is_sample(self) -> bool:
        """Whether it was sent only to try the desk, and so must not affect real alerts."""
        return self.strategy == SAMPLE_STRATEGY

    @property
    def strategy_name(self) -> str:
        """The declared strategy, else the built-in type, else the sender's own name for it."""
        is_named = self.alert_type == "custom" and self.strategy
        return self.declared or (self.strategy if is_named else None) or self.alert_type

    @property
    def idea(self) -> str:
        """The ticker and direction: `SPY BEARISH`."""
        return f"{self.ticker} {self.direction}"

    @property
    def named_idea(self) -> str:
        """With the trader's or the sender's name for its strategy: `SPY BEARISH · pullback`."""
        name = self.strategy_name
        return self.idea if name == self.alert_type else f"{self.idea} · {name}"


def bare_signal(
    ticker: str, asset: Asset, at: datetime, direction: Direction | None = None
) -> Signal:
    """One that only names an instrument, for readers that take a signal. It is never stored."""
    side = direction or "BULLISH"
    return Signal(
        id="none", ticker=ticker, asset=asset, direction=side, alert_type="custom", fired_at=at
    )


class Breaker(Record, frozen=True, kw_only=True):
    """A market-wide circuit breaker: context for the committee, never a trade idea."""

    trigger: str
    fired_at: Time
    severity: str | None = None
    details: str | None = None
    active: bool = False  # The upstream API says that it still holds, however old it is.


class Exit(Record, frozen=True, kw_only=True):
    """An alert that closes or reduces a trade. What it does not plainly state is None."""

    ticker: Ticker
    closes: Direction | None = None  # The side of the trade that it closes.
    strategy: str | None = None  # The sender's own text.
    price: Price | None = None
    fired_at: Time
    evidence: str  # The words that make it an exit.


class Receipt(Record, frozen=True, kw_only=True):
    """How an alert arrived, and the identity by which a resend is recognised."""

    origin: Literal["webhook", "poll", "send", "manual", "whale", "review"] = "manual"
    body: str = ""  # Without its secret.
    identity: str | None = None


def identity_trail(identity: str) -> str:
    """The trail of every stored alert with this identity."""
    return f"@alert/{identity}"


def reviews_trail(ticker: str, direction: Direction) -> str:
    """The trail on which a review finds an earlier one of the same idea."""
    return f"@reviews/{ticker}_{direction}"


class FullSignalEvent(Event, frozen=True, kw_only=True):
    """An event that carries its whole signal, and not only the id."""

    signal: Signal

    @property
    def subject(self) -> str:
        return self.signal.id


class AlertStored(Event, frozen=True, kw_only=True):
    """Any alert that got past authentication; `at` is its arrival."""

    stream = "alerts"

    receipt: Receipt = Receipt()

    @property
    def trails(self) -> tuple[str, ...]:
        if self.receipt.identity is None:
            return (self.subject,)
        return (self.subject, identity_trail(self.receipt.identity))


class SignalReceived(AlertStored, frozen=True, kw_only=True, tag="signal.received.v1"):
    """An alert was read as a trade idea."""

    signal: Signal

    @property
    def subject(self) -> str:
        return self.signal.id

    @property
    def trails(self) -> tuple[str, ...]:
        if (override := self.signal.override) is None:
            return super().trails
        reviews = reviews_trail(self.signal.ticker, self.signal.direction)
        return (*super().trails, reviews, *([override.of] if override.of else []))


class BreakerReceived(AlertStored, frozen=True, kw_only=True, tag="breaker.received.v1"):
    """An alert was read as a circuit breaker."""

    signal_id: SignalId
    breaker: Breaker

    @property
    def subject(self) -> str:
        return self.signal_id


class ExitReceived(AlertStored, frozen=True, kw_only=True, tag="exit.received.v1"):
    """An alert was read as an exit. It never becomes a trade idea."""

    signal_id: SignalId
    exit: Exit

    @property
    def subject(self) -> str:
        return self.signal_id


class AlertRefused(AlertStored, frozen=True, kw_only=True, tag="alert.refused.v1"):
    """An alert could not be read without guessing."""

    signal_id: SignalId
    reason: str

    @property
    def subject(self) -> str:
        return self.signal_id
