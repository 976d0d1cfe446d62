"""Grades one contract of a card's structure, entered and closed with the underlying's trade."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from services.auditor.options.card_option import CardOption
from services.auditor.options.marks import NEAR, Mark, card_snapshot, mark_at
from services.auditor.options.moments import Moment, price_at
from shared.events.options import SHARES
from shared.events.outcomes import OptionGrade
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.market.source import Bar, OptionQuotes
from shared.options.quotes import bid_ask
from shared.options.structures import closing_price
from shared.trading.hours import is_open, new_york_date
from shared.views.option_text import structure_name

MAX_USD = 2_500_000  # No real contract comes near it, and the scorecard stores 32-bit cents.
_LONG_BAR = timedelta(minutes=15)  # In a shorter one, the unknown moment hardly matters.


class CannotPrice(Exception):
    """The message is a clause that says why."""


def grade_option(
    option: CardOption,
    entry: Moment,
    exit_: Moment,
    quotes: Sequence[OptionQuotes],
    bars: Sequence[Bar],
) -> OptionGrade:
    if entry.at >= option.settles_at:
        raise CannotPrice("it had expired when the entry was filled")
    opened = mark_at(option, entry, quotes, bars)
    paid = _opening_price(option, entry, opened)
    notes = [*_notes(option, "entry", entry, opened)]
    if not (is_open(entry.at) or is_open(entry.at - NEAR)):
        notes.append("Options were not trading at the entry, so no order could have filled then.")

    if has_expired := exit_.at >= option.settles_at:
        exit_, ivs, is_quoted = _settlement(option, exit_, bars), opened.ivs, True
        got = round(option.value(exit_.price, exit_.at, ivs), 2)
        price = f"{option.ticker} at {show_price(round(exit_.price, 2))}"
        notes.append(f"It expired {show_time(exit_.at)}, at its intrinsic value with {price}.")
    else:
        closed = mark_at(option, exit_, quotes, bars)
        if closed.snapshot.at <= max(
            entry.at, opened.snapshot.at
        ):  # It shows nothing of the trade.
            closed = closed._replace(is_quoted=False)
        long, *short = closed.snapshot.contracts
        got = round(closing_price(long, short[0] if short else None, closed.middle), 2)
        ivs, is_quoted = closed.ivs, closed.is_quoted
        notes += _notes(option, "exit", exit_, closed)

    fees = _cents(option.inputs.fee_usd * len(option.legs) * (1 if has_expired else 2))
    total = _cents((got - paid) * SHARES) - fees
    # Each step changes one more input, from its value at the entry to its value at the exit.
    start, moved, aged, final = (
        _cents(option.value(*step) * SHARES)
        for step in (
            (entry.price, entry.at, opened.ivs),
            (exit_.price, entry.at, opened.ivs),
            (exit_.price, exit_.at, opened.ivs),
            (exit_.price, exit_.at, ivs),
        )
    )
    if max(map(abs, (total, start, moved, aged, final))) > _cents(MAX_USD):
        raise CannotPrice("its prices are too large to be real")
    return OptionGrade(
        kind=option.structure.kind,
        name=structure_name(option.structure),
        legs=option.symbols,
        choice=option.choice,
        basis="quoted" if opened.is_quoted and is_quoted else "modelled",
        entered_at=entry.at,
        closed_at=exit_.at,
        entry=paid,
        exit=got + 0.0,
        profit_usd=total / 100,
        direction_usd=(moved - start) / 100,
        time_usd=(aged - moved) / 100,
        volatility_usd=(final - aged) / 100,
        spread_usd=(total - (final - start)) / 100,
        fees_usd=fees / 100,
        notes=tuple(notes),
    )


def _cents(usd: float) -> int:
    return round(usd * 100)


def _opening_price(option: CardOption, entry: Moment, mark: Mark) -> float:
    """The card's own limit price, if the trade began just as the card assumed."""
    inputs = option.inputs
    is_as_planned = entry.price == inputs.entry and abs(entry.at - inputs.entered_at) <= NEAR
    if is_as_planned and mark.snapshot == card_snapshot(option):
        return option.structure.debit
    return round(mark.middle + sum(map(bid_ask, mark.snapshot.contracts)) / 2, 2) + 0.0


def _settlement(option: CardOption, exit_: Moment, bars: Sequence[Bar]) -> Moment:
    at = option.settles_at
    if (price := exit_.price if exit_.at == at else price_at(bars, at)) is None:
        raise CannotPrice(f"no bar shows the price at its expiry, {show_time(at)}")
    return Moment(price, at, at)


def _notes(option: CardOption, name: str, moment: Moment, mark: Mark) -> Iterator[str]:
    if moment.latest - moment.earliest > _LONG_BAR:
        yield (
            f"The bars do not show when the {name} came, so it is put midway through its bar, "
            f"{show_time(moment.at)}."
        )
    snapshot = mark.snapshot
    source = f"the quotes of {show_time(snapshot.at)}"
    if mark.assumes_fall:
        yield f"The {name} is modelled, with the card's estimate of volatility after earnings."
    elif not mark.is_quoted:
        is_blind = option.is_earnings_unknown and new_york_date(moment.at) > new_york_date(
            snapshot.at
        )
        caveat = " No earnings date was known, so none is allowed for." if is_blind else ""
        yield f"The {name} is modelled, at the volatility of {source}.{caveat}"
    elif adjustment := round(mark.adjustment, 2):
        was = f"{option.ticker} was at {show_price(round(snapshot.price, 2))}"
        by = show_price(abs(adjustment))
        yield f"The {name} is from {source}, when {was}, adjusted by {by} to its price and time."
    else:
        yield f"The {name} is from {source}."
