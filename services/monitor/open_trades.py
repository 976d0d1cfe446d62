"""What the monitor follows: open trades, unfilled Takes, and the positions file's rows."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from itertools import takewhile

from msgspec.structs import replace

from services.monitor.followed import Followed
from shared.events.alerts import bare_signal
from shared.events.base import Event
from shared.events.book import Holding, MergedBook, TakeCleared
from shared.events.decisions import DecisionMade
from shared.events.regime import Regime
from shared.portfolio.cards import followed_take
from shared.portfolio.direction import direction_of
from shared.portfolio.holdings import asset_of
from shared.portfolio.journal import Journal
from shared.portfolio.levels import card_levels, trade_levels
from shared.portfolio.trades import Trade
from shared.trading.holding import hold_ends, hold_of
from shared.trading.hours import new_york_date, trading_hours
from shared.views.card import CardView, card_view
from shared.views.regime import regime_view

# The book drops a Take when its holding time ends. The monitor still has that to say.
_AFTER_THE_HOLD = timedelta(days=4)


def unlinked_takes(events: Sequence[Event], journal: Journal, now: datetime) -> list[DecisionMade]:
    """The current Takes that no fill names, newest first, without those marked as never filled."""
    dropped = {
        e.signal_id for e in events if isinstance(e, TakeCleared) and e.reason == "not_filled"
    }
    return [
        take
        for take in reversed(events)
        if isinstance(take, DecisionMade)
        and take.subject not in dropped
        and take.subject not in journal.signal_ids
        and now < _hold_ends(take) + _AFTER_THE_HOLD
    ]


def followed_trades(
    journal: Journal,
    book: MergedBook,
    takes: Sequence[DecisionMade],
    trails: Mapping[str, Sequence[Event]],
    regimes: Mapping[datetime, Regime | None],
    now: datetime,
) -> list[Followed]:
    """`trails` has each card's own events, and `regimes` the one at each trade's opening."""
    cards = {name: view for name, trail in trails.items() if (view := card_view(trail)).made}
    legs: dict[str, tuple[Holding, ...]] = defaultdict(tuple)
    for leg in book.holdings:
        owner = {"journal": leg.trade_id, "take": leg.signal_id}.get(leg.source)
        legs[owner or f"file:{leg.ticker}"] += (leg,)
    pending = {take.signal_id for take in book.takes}
    followed, card_ids = [], {trade.id: trade.signal_id for trade in journal.open_trades}
    for take in takes:
        if (card := cards.get(name := take.subject)) is None:
            continue
        signal, is_over = take.card.signal, _hold_ends(take) <= now
        bare = Followed(name, signal, signal.direction, legs[name], is_unfilled=True)
        is_in_file = any(isinstance(event, TakeCleared) for event in trails[name])
        rows = legs[f"file:{signal.ticker}"]
        if name in pending:
            followed.append(_with_card(bare, card, take.request.at))
        elif trade := _filled_before_the_click(take, journal):
            card_ids[trade.id] = name
        elif (is_in_file or not is_over) and rows and direction_of(rows) == signal.direction:
            held = bare._replace(legs=legs.pop(f"file:{signal.ticker}"), is_unfilled=False)
            followed.append(_with_card(held, card, take.request.at))
        elif is_over and not is_in_file:
            followed.append(_with_card(bare, card, take.request.at))
    for trade in journal.open_trades:
        card = cards.get(card_ids[trade.id] or "")
        followed.append(_from_journal(trade, legs[trade.id], card, regimes.get(trade.opened_at)))
    for name, rows in legs.items():
        if rows and name.startswith("file:"):
            direction = direction_of(rows)
            signal = bare_signal(rows[0].ticker, rows[0].asset, now, direction)
            followed.append(Followed(name, signal, direction, rows))
    return followed


def lapsed_trade(trade: Trade, trail: Sequence[Event]) -> Followed:
    """A trade that may be closed by now. `trail` is its card's, if it has one."""
    card = card_view([event for event in trail if event.subject == trade.signal_id])
    return _from_journal(trade, (), card if card.made else None, None)


def _hold_ends(take: DecisionMade) -> datetime:
    return hold_ends(take.card.signal.asset, take.request.at, hold_of(take.card.signal))


def _filled_before_the_click(take: DecisionMade, journal: Journal) -> Trade | None:
    recent = journal.trades_of(journal.tickers, since=take.card.made_at)
    later = takewhile(lambda each: each.opened_at >= take.card.made_at, reversed(recent))
    return next((t for t in later if not t.signal_id and followed_take(t.entry, [take])), None)


def _from_journal(
    trade: Trade, legs: tuple[Holding, ...], card: CardView | None, regime: Regime | None
) -> Followed:
    ticker = legs[0].ticker if legs else trade.ticker
    asset = legs[0].asset if legs else "future" if trade.is_future else asset_of(ticker)
    signal = bare_signal(ticker, asset, trade.opened_at, trade.direction)
    followed = Followed(
        trade.id,
        signal,
        trade.direction,
        legs,
        trade.opened_at,
        regime=regime,
        realised_usd=float(trade.profit_usd),
    )
    if card is None:
        return followed._replace(levels=trade_levels(trade, None))
    since = _surely_open_at(trade, card)
    return _with_card(followed, card, since)._replace(levels=trade_levels(trade, card.made, since))


def _with_card(trade: Followed, card: CardView, since: datetime) -> Followed:
    assert card.made
    signal, take = card.made.signal, card.final
    check = take.recheck if isinstance(take, DecisionMade) else None
    direction = trade.direction or signal.direction
    signal = replace(signal, direction=direction)  # A trade may be against its card.
    return trade._replace(
        signal=signal,
        direction=direction,
        made=card.made,
        opened_at=trade.opened_at or since,
        levels=card_levels(card.made, since),
        regime=check.regime if check else card.made.context.regime,
        message_id=card.message_id,
    )


def _surely_open_at(trade: Trade, card: CardView) -> datetime:
    """A fill with only a date may be from any time that day. A Take on that day narrows it."""
    assert card.made
    if trade.fills[0].has_time:
        return max(trade.opened_at, card.made.at)
    day, take = new_york_date(trade.opened_at), card.final
    if isinstance(take, DecisionMade) and new_york_date(take.request.at) >= day:
        return take.request.at
    return trading_hours(card.made.signal.asset, day).closes


def regime_at(regimes: Sequence[Event], at: datetime) -> Regime | None:
    view = regime_view({"": [event for event in regimes if event.at <= at]})
    return view.in_force(at) if view.observed or view.active_pin(at) else None
