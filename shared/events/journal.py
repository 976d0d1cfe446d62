"""The `journal` stream: the trader's real fills, and notes and stops on the trades they form."""

from decimal import Decimal
from typing import Literal

import msgspec

from shared.events.base import Event, Price, Record, Requester, SignalId, Time

JOURNAL_TRAIL = "@journal"

FillKind = Literal["trade", "expiry", "assignment", "exercise", "split"]
Effect = Literal["open", "close", "unknown"]


class Origin(Record, frozen=True, kw_only=True, omit_defaults=True):
    """What an import needs to know an imported fill again."""

    layout: str  # A broker may have several exports.
    ref: str | None = None  # The broker's id of the execution.
    lost_zone: bool = False  # A spreadsheet dropped the time's zone, so the hour may be wrong.
    lacks: Literal["fees", "price"] | None = None  # The price, if only its spread's was given.
    account: str | None = None  # The last three digits of its number, if the file gave it.
    account_name: str | None = None  # The trader's name for it, in lower case.


class Fill(Record, frozen=True, kw_only=True, omit_defaults=True):
    """One leg's execution at the broker.

    An option's expiry, assignment or exercise moves its position towards zero, whatever the sign
    of `quantity`. The shares that it delivers are another fill, at the strike. A split's quantity
    is the change in the position, at a price of 0.
    """

    id: str
    symbol: str  # An OCC symbol with no padding, a ticker, or a future such as /ESH27.
    quantity: Decimal  # Negative for a sale.
    price: Decimal  # For one share.
    multiplier: Decimal  # 100 for an option, 1 for shares, or a future's point value.
    at: Time
    fees: Decimal = Decimal(0)  # Negative for a rebate.
    has_time: bool = True  # False if only the New York date of `at` is known.
    kind: FillKind = "trade"
    effect: Effect = "unknown"
    order: str | None = None  # Shared by the legs of one order.
    broker: str | None = None  # None if it was entered by hand.
    signal_id: SignalId | None = None  # The card that it followed.
    review_of: SignalId | None = None  # The alert that this card reviewed, if any.
    replaces: str | None = None  # The removed fill whose place it takes, so the trade keeps its id.
    # From `committee fill`, which names no contract: `symbol` is only the card's ticker.
    is_summary: bool = False
    origin: Origin | None = None  # If it was imported.
    # Only the order's net price is known. One leg's `price` carries it, and the others' are 0.
    is_net_priced: bool = False

    @property
    def cash_usd(self) -> Decimal:
        """What it added to the account, after fees."""
        return -self.quantity * self.price * self.multiplier - self.fees

    @property
    def idea_id(self) -> str | None:
        """The same for an alert and for its reviews."""
        return self.review_of or self.signal_id


class JournalEvent(Event, frozen=True, kw_only=True):
    stream = "journal"
    subject = JOURNAL_TRAIL

    by: Requester
    request_id: str | None = None


class JournalChanged(JournalEvent, frozen=True, kw_only=True, tag="journal.changed.v1"):
    """Fills were removed and added. An added fill with a known id corrects that fill."""

    added: tuple[Fill, ...] = ()
    removed: tuple[str, ...] = ()
    # For a trade whose first fill was removed: the id that it keeps, and the one it would get.
    kept_ids: dict[str, str] = msgspec.field(default_factory=dict)


class TradeNoted(JournalEvent, frozen=True, kw_only=True, tag="trade.noted.v1"):
    """The trader set a trade's note, its tags or both. None leaves one as it was."""

    trade_id: str
    note: str | None = None
    tags: tuple[str, ...] | None = None


class StopMoved(JournalEvent, frozen=True, kw_only=True, tag="stop.moved.v1"):
    """The trader set a trade's stop, its target or both, as prices of the underlying."""

    trade_id: str
    stop: Price | None = None
    target: Price | None = None
