"""Writes trades as CSV, for a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from datetime import datetime

from shared.portfolio.trades import Trade
from shared.trading.hours import NEW_YORK
from shared.views.journal_text import assumption, describe_legs

_COLUMNS = (
    "id", "ticker", "state", "opened_new_york", "closed_new_york", "legs", "profit_usd",
    "fees_usd", "signal_id", "tags", "note", "assumed",
)  # fmt: skip


def trades_csv(trades: Iterable[Trade]) -> bytes:
    """With a byte order mark, without which Excel does not read UTF-8."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerow(_COLUMNS)
    writer.writerows(map(_row, trades))
    return out.getvalue().encode("utf-8-sig", errors="replace")


def _row(trade: Trade) -> list[object]:
    texts = (trade.signal_id or "", ", ".join(trade.tags), trade.note, assumption(trade))
    return [
        trade.id,
        _as_text(trade.ticker),
        "open" if trade.open else "closed",
        _local(trade.opened_at),
        _local(trade.closed_at) if trade.closed_at else "",
        _as_text(describe_legs(trade)),
        round(trade.profit_usd, 2),
        round(trade.fees_usd, 2),
        *map(_as_text, texts),
    ]


def _local(at: datetime) -> str:
    return f"{at.astimezone(NEW_YORK):%Y-%m-%d %H:%M:%S}"


def _as_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@＝＋－＠")) else text
