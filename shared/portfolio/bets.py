"""Sum up the merged book by ticker, for the committee. It needs no prices."""

from collections.abc import Mapping, Sequence

from shared.events.book import Holding
from shared.events.contexts import Bet, Context, Take
from shared.formats.text import join_words, one_line
from shared.formats.times import show_time
from shared.portfolio.direction import direction_of
from shared.portfolio.file_holdings import file_holdings
from shared.portfolio.holdings import by_ticker, show_holding
from shared.portfolio.worst_case import worst_case
from shared.trading.levels import side_of

_UNKNOWN = "Unknown"

Listing = tuple[str, str | None]  # A ticker, and its exchange if that is outside the US.


def bets_in(
    holdings: Sequence[Holding], takes: Sequence[Take], sectors: Mapping[str, str]
) -> tuple[Bet, ...]:
    """One for each listing, the largest first."""
    held: dict[Listing, list[Holding]] = {
        (t, None): legs for t, legs in by_ticker(holdings).items()
    }
    taken: dict[Listing, list[Take]] = {}
    for take in takes:
        taken.setdefault((take.ticker, take.foreign_venue), []).append(take)
    bets = [
        _bet(listing, held.get(listing, []), taken.get(listing, []), sectors)
        for listing in dict.fromkeys([*held, *taken])
    ]
    return tuple(sorted(bets, key=lambda bet: (not bet.is_unlimited, -bet.at_stake_usd)))


def bets_of(context: Context) -> tuple[Bet, ...]:
    """A context that was stored without them has only the positions file and Takes."""
    if context.bets is not None:
        return context.bets
    rows = context.book.value.positions if context.book.value else ()
    return bets_in(file_holdings(rows), context.takes, {row.ticker: row.sector for row in rows})


def _bet(
    listing: Listing,
    legs: Sequence[Holding],
    takes: Sequence[Take],
    sectors: Mapping[str, str],
) -> Bet:
    (ticker, venue), worst = listing, worst_case(legs)
    sized = {leg.signal_id for leg in legs if leg.source == "take"}
    words = [one_line(show_holding(leg), 56) for leg in legs if leg.source != "take"]
    words += [f"a {side_of(t.direction)} taken on {show_time(t.taken_at)}" for t in takes]
    directions = {direction_of(legs), *(t.direction for t in takes if t.signal_id not in sized)}
    directions.discard(None)
    stated = next((take.sector for take in takes if take.sector), None)
    return Bet(
        ticker=ticker,
        foreign_venue=venue,
        asset=takes[0].asset if takes else legs[0].asset,
        sector=stated or (_UNKNOWN if venue else sectors.get(ticker, _UNKNOWN)),
        direction=directions.pop() if len(directions) == 1 else None,
        text=join_words(words, most=2),
        at_stake_usd=float(worst.at_stake_usd),
        is_unlimited=bool(worst.unlimited),
        is_unsized=bool(worst.unknown) or any(take.signal_id not in sized for take in takes),
    )
