"""Concerns from cards that were taken recently and are not yet in the positions file."""

from collections.abc import Iterator, Sequence

from services.committee.analysis.concerns import Concern, note
from services.committee.evaluation import Evaluation, usable
from shared.events.contexts import Take
from shared.formats.text import counted, join_words, one_line
from shared.formats.times import show_time
from shared.market.sectors import UNKNOWN, share_a_sector
from shared.trading.levels import side_of

LEANING_TAKES = 2
CROWDED_TAKES = 4


def take_concerns(evaluation: Evaluation) -> Iterator[Concern]:
    takes = sorted(evaluation.context.takes, key=lambda take: take.taken_at, reverse=True)
    if not takes:
        return
    listing = (evaluation.signal.ticker, evaluation.signal.foreign_venue)
    same_ticker = [take for take in takes if (take.ticker, take.foreign_venue) == listing]
    if same_ticker:
        ticker = evaluation.signal.ticker
        times = [f"{side_of(take.direction)} on {show_time(take.taken_at)}" for take in same_ticker]
        text = f"you already took {ticker} {join_words(times, most=2)}"
        yield Concern("ticker_taken", text, f"the {ticker} you already took")
    yield from _sector(evaluation, [take for take in takes if take not in same_ticker])
    yield _side(evaluation, takes)


def _sector(evaluation: Evaluation, takes: Sequence[Take]) -> Iterator[Concern]:
    # Gold and the S&P are both filed under "Future", and are not one bet.
    if evaluation.signal.asset not in ("stock", "crypto"):
        return
    sector = usable(evaluation.context.sector) or UNKNOWN
    if alike := [take for take in takes if share_a_sector(sector, take.sector or UNKNOWN)]:
        text = f'in the "{one_line(sector, 30)}" sector you already took {_named(alike)}'
        if any(take.direction == evaluation.signal.direction for take in alike):
            yield Concern("sector_taken", text, f"another {evaluation.side} in the sector")
        else:
            yield note(text)


def _side(evaluation: Evaluation, takes: Sequence[Take]) -> Concern:
    alike = [take for take in takes if take.direction == evaluation.signal.direction]
    recent = f"{counted(len(takes), 'recent Take')} of unknown size"
    if not alike:
        return note(f"you have {recent}, on the other side: {_named(takes)}")
    share = "" if alike == takes else f"{len(alike)} "
    tickers = join_words(list(dict.fromkeys(take.ticker for take in alike)), most=4)
    text = f"you have {recent}, {share}on the {evaluation.side} side already: {tickers}"
    if len(alike) < LEANING_TAKES:
        return note(text)
    kind = "side_crowded" if len(alike) >= CROWDED_TAKES else "side_leaning"
    return Concern(kind, text, f"the {len(alike)} {evaluation.side}s you already took")


def _named(takes: Sequence[Take]) -> str:
    names = (f"{each.ticker} {side_of(each.direction)}" for each in takes)
    return join_words(list(dict.fromkeys(names)), most=3)
