"""Builders for bars. The usual signal is a long from 100 at Monday's close, risking 2."""

from datetime import UTC, date, datetime, timedelta
from itertools import count, islice

from services.auditor.decide import grade
from services.auditor.levels_and_start import grading_inputs
from shared.events.verdicts import SignalRejected
from shared.market.bars import closed_after, closed_by
from shared.market.source import Bar, BarWindow
from shared.trading.hours import session, trading_hours
from shared.views.card import card_view
from tests.builders import NOW, a_regime, a_signal, received

BELL = datetime(2026, 3, 9, 20, tzinfo=UTC)
TUESDAY = date(2026, 3, 10)
LATER = BELL + timedelta(days=60)
QUIET = (100, 101, 99, 100)


def a_long(**fields):
    usual = {"fired_at": BELL, "price": 100, "stop": 98, "targets": (104, 106)}
    return a_signal("ACME", "BULLISH", **usual | fields)


def rejected(signal):
    return SignalRejected(at=NOW, signal=signal, regime=a_regime(), gate="score", reason="Low")


def daily(*rows, first=TUESDAY, asset="stock", step=1):
    """A bar for each trading day from `first`. A row of None is a day that is missing."""
    days = (first + timedelta(days=n * step) for n in count())
    trading = islice((day for day in days if asset == "crypto" or session(day)), len(rows))
    pairs = zip(trading, rows, strict=True)
    return sorted(Bar(*trading_hours(asset, day), *row) for day, row in pairs if row)


def past(row=QUIET, days=20):
    """Up to Monday. With the usual row the ATR is 2."""
    return daily(*[row] * days, first=BELL.date(), step=-1)


def intraday(opens_at, *rows, minutes=30):
    length = timedelta(minutes=minutes)
    return [
        Bar(opens_at + n * length, opens_at + (n + 1) * length, *row)
        for n, row in enumerate(rows)
        if row
    ]


def inputs_of(*trail):
    return grading_inputs(trail, card_view(trail))


def graded(signal, bars, *series, now=LATER, knows_splits=False, trail=()):
    inputs = inputs_of(*trail or [received(signal, signal.fired_at)])
    since, until = inputs.starts_at, inputs.window.bars_until(now)
    finer = tuple(closed_after(each, since, until) for each in series)
    after = closed_after(bars, since, until)
    return grade(inputs, BarWindow(closed_by(bars, since), after, finer, knows_splits), now)


def save(folder, ticker, bars):
    folder.mkdir(exist_ok=True)
    rows = (f"{b.opens_at.isoformat()},{b.open},{b.high},{b.low},{b.close}\n" for b in bars)
    (folder / f"{ticker}.csv").write_text("Date,Open,High,Low,Close\n" + "".join(rows))
    return folder
