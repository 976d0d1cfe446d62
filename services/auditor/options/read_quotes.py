"""Reads the quotes that an option's grade may use."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from msgspec.structs import replace

from services.auditor.options.card_option import CardOption
from services.auditor.options.marks import NEAR, day_end
from services.auditor.options.moments import Moment
from shared.events.alerts import Asset
from shared.events.base import Event
from shared.events.outcomes import OptionQuoted
from shared.market.deadlines import LONG_DEADLINE_SECONDS, NoAnswer, ask
from shared.market.source import Market, NamedContract, NoData, OptionQuotes, SourceFailed
from shared.options.contracts import occ_symbol

_SAME_TIME = timedelta(minutes=5)


async def read_legs(
    market: Market,
    ticker: str,
    asset: Asset,
    symbols: Sequence[str],
    as_of: datetime,
    others: Sequence[str] = (),
) -> OptionQuotes | None:
    """The legs' last quotes in order, then those of `others`. None if the source lacks a leg."""
    try:
        found = await market.contract_quotes(
            [NamedContract(symbol, ticker, asset) for symbol in (*symbols, *others)], as_of
        )
    except SourceFailed:
        raise
    except NoData:
        return None
    if not found.keys() >= set(symbols):
        return None
    first, *rest = legs = [found[each] for each in symbols]
    if any(abs(each.at - first.at) > _SAME_TIME for each in rest):
        return None
    legs += [found[each] for each in others if each in found and found[each].at == first.at]
    return OptionQuotes(tuple(each.contract for each in legs), first.at, first.price)


async def snapshots_near(
    market: Market, option: CardOption, asset: Asset, moments: Iterable[Moment], now: datetime
) -> list[OptionQuotes]:
    """From a source that can be read as of the past: around each moment, and at its day's end."""
    times = set()
    for moment in moments:
        times |= {moment.at, moment.at + _SAME_TIME, moment.latest + NEAR, day_end(moment)}
    # A call and a put of one strike show the underlying's price, which a file may lack.
    others = [
        occ_symbol(replace(each, right="put" if each.right == "call" else "call"), option.ticker)
        for each in option.contracts
    ]
    found: list[OptionQuotes] = []
    for as_of in sorted({min(at, now) for at in times}):
        read = read_legs(market, option.ticker, asset, option.symbols, as_of, others)
        if isinstance(quotes := await ask(read, within_seconds=LONG_DEADLINE_SECONDS), NoAnswer):
            break
        if quotes and quotes not in found:
            found.append(quotes)
    return found


def recorded(trail: Iterable[Event], option: CardOption) -> list[OptionQuotes]:
    """Some may be of another structure, from before a revision or a Take."""
    return [
        OptionQuotes(event.legs, event.quoted_at, event.price)
        for event in trail
        if isinstance(event, OptionQuoted)
        and tuple(occ_symbol(leg, option.ticker) for leg in event.legs) == option.symbols
    ]
