"""What an exit alert, or a rejected alert on a held ticker, means for the open trades."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from services.monitor.followed import Finding, Followed, Found
from shared.config.rules import Rules, fold_name
from shared.config.strategies import names_of
from shared.events.alerts import Exit, ExitReceived
from shared.events.notices import ExitMatched
from shared.events.verdicts import SignalRejected
from shared.formats.numbers import show_price
from shared.formats.text import counted, one_line
from shared.formats.times import show_time
from shared.trading.futures import root_of
from shared.trading.hours import new_york_date

NEWS_FOR = timedelta(hours=1)  # An older rejection, as from a backlog, says nothing about now.


def match_exit(
    event: ExitReceived, trades: Sequence[Followed], rules: Rules, now: datetime
) -> tuple[ExitMatched, Found]:
    """An exit is about the trades on its ticker and side, except those of another strategy."""
    alert = event.exit
    held = [each for each in trades if _holds(each, alert.ticker, event.at)]
    on_side = [each for each in held if not alert.closes or each.direction in (None, alert.closes)]
    own = [each for each in on_side if _is_same_strategy(alert, each, rules)]
    matched = own or [each for each in on_side if not (alert.strategy and each.signal.strategy)]
    if matched:
        outcome = f"Exit attached to {counted(len(matched), 'open trade')} in {alert.ticker}"
    elif on_side:
        outcome = f"No open trade in {alert.ticker} is from {one_line(alert.strategy or '')}"
    else:
        outcome = f"No open trade in {alert.ticker}" + (f" is {alert.closes}" if held else "")
    ids = tuple(each.id for each in matched)
    sender = f" from {one_line(alert.strategy)}" if alert.strategy else ""
    price = f" at {show_price(alert.price)}" if alert.price else ""
    text = f"An exit alert{sender} fired {show_time(alert.fired_at)}{price}: {alert.evidence}."
    finding = Finding("exit", f"exit:{event.signal_id}", "has an exit alert", text, is_urgent=True)
    result = ExitMatched(at=now, signal_id=event.signal_id, trade_ids=ids, outcome=outcome)
    return result, [(each, finding) for each in matched]


def compare_rejected(event: SignalRejected, trades: Sequence[Followed]) -> Found:
    """An admitted alert says it on its card. The key allows one notice a day for each side."""
    signal, found = event.signal, Found()
    for trade in trades:
        is_other = (
            signal.id != trade.signal_id and signal.foreign_venue == trade.signal.foreign_venue
        )
        if not (is_other and trade.direction and _holds(trade, signal.ticker, event.at)):
            continue
        if any(earlier.direction == trade.direction for earlier, _ in found):
            continue  # One notice covers the ticker's trades on a side.
        finding = Finding(
            "confirms" if (agrees := signal.direction == trade.direction) else "opposes",
            f"{signal.direction}:{new_york_date(event.at)}",
            f"is {'confirmed' if agrees else 'opposed'} by a new alert",
            f"A {signal.direction} alert from {one_line(signal.strategy_name)} ({signal.id}) "
            f"{'confirms' if agrees else 'opposes'} your open trade. It got no card: "
            f"{event.reason}. Today's further alerts on that side get no notice.",
        )
        found.append((trade, finding))
    return found


def _holds(trade: Followed, ticker: str, at: datetime) -> bool:
    own = trade.signal
    is_same = (
        root_of(own.ticker) == root_of(ticker) if own.asset == "future" else own.ticker == ticker
    )
    return is_same and (trade.opened_at or at) <= at


def _is_same_strategy(alert: Exit, trade: Followed, rules: Rules) -> bool:
    signal = trade.signal
    names = {fold_name(each) for each in (signal.strategy, signal.strategy_name) if each}
    if signal.declared in rules.strategies:
        names.update(names_of(signal.declared, rules.strategies[signal.declared]))
    return bool(alert.strategy) and fold_name(alert.strategy or "") in names
