"""Checks the loss limits of `[risk]`. Losses are realised ones, net of gains and fees."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import NamedTuple

from shared.config.rules import RiskRules
from shared.events.limits import Limit, LimitName
from shared.formats.numbers import dollars, exact
from shared.formats.text import join_words
from shared.formats.times import show_day, show_time
from shared.portfolio.hidden_losses import Close, own_results
from shared.portfolio.journal import EARLIEST, Journal
from shared.portfolio.open_risk import OpenRisk
from shared.trading.hours import add_trading_time, new_york_date, session

DEFAULT_LOSSES_IN_A_ROW = 4
STREAK_PAUSE = timedelta(hours=6.5)  # Of trading time: one session.

_DAY = timedelta(days=1)
_CENT = Decimal("0.01")


class Realised(NamedTuple):
    """What the limits need from the journal."""

    by_day: Mapping[date, Decimal]  # By New York date.
    closed: Sequence[tuple[datetime, Decimal]]  # Each closed trade's end and profit, oldest first.
    unconfirmed: Mapping[date, Decimal] = {}  # Gains that are left out of `by_day`.
    hidden: Mapping[date, Decimal] = {}  # Losses in `by_day` that only the trader's fills show.


def realised_in(journal: Journal, day: date) -> Realised:
    """As much as the limits of that day need: its week, and back to the last trade that won."""
    for days in (14, 365):
        since = datetime.combine(day - days * _DAY, time(), UTC)
        found = _realised_since(journal, since)
        if any(profit >= 0 and new_york_date(at) <= day for at, profit in found.closed):
            return found
    return _realised_since(journal, EARLIEST)


def _realised_since(journal: Journal, since: datetime) -> Realised:
    """A gain that the trader has not confirmed eases no limit.

    That is one from an option that lapsed with no fill, which may have been assigned, or one that
    rests on an assistant's fill. It offsets no loss, and a trade that won only by it neither ends
    a streak nor adds to one. Nor can an assistant's fill hide a loss on the trader's own fills.
    """
    by_day, unconfirmed = defaultdict[date, Decimal](Decimal), defaultdict[date, Decimal](Decimal)
    own, counted = own_results(journal), defaultdict[Close, Decimal](Decimal)
    closed: dict[str, tuple[datetime, Decimal]] = {}
    # A hidden loss may belong to a trade that an assistant closed earlier.
    hiding = {trade_id for close, (trade_id, _) in own.items() if close.at >= since}
    openings = (t.opened_at for t in journal.trades_with(journal.unconfirmed) if t.id in hiding)
    for trade in journal.trades_of(journal.tickers, min([since, *openings])):
        assumed = sum(each.profit_usd for each in trade.realisations if each.is_assumed)
        doubted = min((f.at for f in trade.fills if f.id in journal.unconfirmed), default=None)
        for each in trade.realisations:
            if each.is_assumed and assumed > 0:
                continue
            is_unconfirmed = doubted and each.at >= doubted and each.profit_usd > 0
            (unconfirmed if is_unconfirmed else by_day)[new_york_date(each.at)] += each.profit_usd
            if own and not is_unconfirmed:
                counted[Close(trade.ticker, each.at)] += each.profit_usd
        may_have_lost = doubted or (assumed > 0 and trade.profit_usd <= assumed)
        if trade.closed_at and not (may_have_lost and trade.profit_usd >= 0):
            closed[trade.id] = trade.closed_at, trade.profit_usd
    hidden = defaultdict[date, Decimal](Decimal)
    for close, (trade_id, profit) in own.items():
        if profit < 0 and (more := counted[close] - profit) >= _CENT:
            by_day[new_york_date(close.at)] -= more
            hidden[new_york_date(close.at)] += more
            closed.setdefault(trade_id, (close.at, profit))
    oldest_first = sorted((e for e in closed.values() if e[0] >= since), key=lambda each: each[0])
    return Realised(dict(by_day), oldest_first, dict(unconfirmed), dict(hidden))


def limits_in_force(risk: RiskRules) -> dict[LimitName, Decimal]:
    """Those that are on, in dollars or as a count."""
    limits: dict[LimitName, Decimal] = {}
    shares: dict[LimitName, float | str] = {
        "daily_loss": risk.max_daily_loss_pct,
        "weekly_loss": risk.max_weekly_loss_pct,
        "open_risk": risk.max_open_risk_pct,
    }
    for name, pct in shares.items():
        if risk.account_size and not isinstance(pct, str):
            limits[name] = exact(risk.account_size) * exact(pct) / 100
    streak = risk.max_losses_in_a_row or (DEFAULT_LOSSES_IN_A_ROW if risk.account_size else "off")
    if not isinstance(streak, str):
        limits["losses_in_a_row"] = Decimal(streak)
    return limits


def check_limits(
    realised: Realised | None, at_risk: OpenRisk | None, risk: RiskRules, now: datetime
) -> tuple[Limit, ...]:
    """`realised` is None if the journal is not whole. With no `at_risk`, that is left out."""
    today, found = trading_date(now), []
    for name, limit in limits_in_force(risk).items():
        if realised is None:
            text = "Redis has lost part of the journal, so your loss limits are unchecked"
            found.append(
                Limit(name=name, status="unknown", used=None, limit=float(limit), text=text)
            )
        elif name == "daily_loss":
            found.append(_loss(name, realised, today, now, limit))
        elif name == "weekly_loss":
            found.append(_loss(name, realised, today - today.weekday() * _DAY, now, limit))
        elif name == "losses_in_a_row":
            found.append(_streak(realised, now, int(limit)))
        elif at_risk is not None:
            found.append(_open_risk(at_risk, limit))
    return tuple(found)


def trading_date(at: datetime) -> date:
    """A weekend or a holiday belongs to the session before it."""
    day = new_york_date(at)
    while session(day) is None:
        day -= _DAY
    return day


def _loss(name: LimitName, realised: Realised, first: date, now: datetime, limit: Decimal) -> Limit:
    last = new_york_date(now)
    days = [*_dates(first, last)]
    if name == "weekly_loss":  # A Monday holiday belongs to the week before.
        days = [*_dates(next(day for day in days if session(day)), last)]
    lost = max(-sum((realised.by_day.get(day, Decimal(0)) for day in days), Decimal(0)), Decimal(0))
    kind, when = ("daily", "on") if name == "daily_loss" else ("weekly", "in the week of")
    if name == "daily_loss" and any(map(realised.by_day.get, _dates(first + _DAY, last))):
        when = "since"
    gains = sum((realised.unconfirmed.get(day, Decimal(0)) for day in days), Decimal(0))
    hidden = sum((realised.hidden.get(day, Decimal(0)) for day in days), Decimal(0))
    notes = ""
    if lost and gains:
        notes += f", not counting {dollars(gains)} of gains that your assistant recorded"
    if lost and hidden:
        notes += f", counting {dollars(hidden)} lost on your own fills"
        notes += " until you confirm your assistant's"
    relation = "past" if lost > limit else "which reaches" if lost == limit else "within"
    return Limit(
        name=name,
        status="passed" if lost >= limit else "ok",
        used=float(lost),
        limit=float(limit),
        text=f"you lost {dollars(lost) if lost else 'nothing'} {when} {show_day(first)}, "
        f"{relation} your {kind} limit of {dollars(limit)}{notes}",
        since=first,
    )


def _dates(first: date, last: date) -> Iterator[date]:
    return (first + number * _DAY for number in range((last - first).days + 1))


def _streak(realised: Realised, now: datetime, limit: int) -> Limit:
    """It pauses trading for a session, since only another trade could end the streak."""
    losses = []  # Newest first.
    for at, profit in reversed(realised.closed):
        if at <= now or new_york_date(at) == new_york_date(now):
            if profit >= 0:
                break
            losses.append(at)
    text, is_paused = f"losses in a row: {len(losses):,}, with a limit of {limit:,}", False
    if len(losses) >= limit:
        until = add_trading_time("stock", losses[0], STREAK_PAUSE)
        is_paused = now < until
        pause = "so take a break until" if is_paused else "and the break ended"
        trades = f"{len(losses):,} trades" if len(losses) > 1 else "trade"
        text = f"your last {trades} lost, with a limit of {limit:,} in a row, "
        text += f"{pause} {show_time(until)}"
    return Limit(
        name="losses_in_a_row",
        status="passed" if is_paused else "ok",
        used=len(losses),
        limit=limit,
        text=text,
        since=trading_date(losses[0]) if losses else None,
    )


def _open_risk(risk: OpenRisk, limit: Decimal) -> Limit:
    is_passed = bool(risk.unlimited) or risk.usd > limit
    unknown = risk.unknown
    amount = f"is {dollars(risk.usd)}"
    if risk.unlimited:
        amount = f"has no ceiling, with uncovered calls on {join_words(risk.unlimited, most=3)}"
    relation = "past" if is_passed else "against" if unknown else "within"
    text = f"your open risk {amount}, {relation} your limit of {dollars(limit)}"
    if left_out := [*unknown, *(["shares with no stop"] if risk.without_stop else [])]:
        text += f", not counting {join_words(left_out, most=4)}"
    if risk.needs_confirming:
        text += ", until you confirm your assistant's fills"
    return Limit(
        name="open_risk",
        status="passed" if is_passed else "unknown" if unknown else "ok",
        used=None if risk.unlimited else float(risk.usd),
        limit=float(limit),
        text=text,
    )
