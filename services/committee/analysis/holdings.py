"""Concerns from the trader's open positions: overlap, sector weight and expiries."""

from collections.abc import Iterator, Sequence

from services.committee.analysis.concerns import Concern, note
from services.committee.evaluation import Evaluation, stale_label, usable
from services.committee.phrasing import dollars
from shared.events.contexts import Exposure, Position
from shared.formats.numbers import show_number
from shared.formats.text import counted, join_words, one_line
from shared.formats.times import show_day

HEAVY_SECTOR_PCT = 40


def holding_concerns(evaluation: Evaluation) -> Iterator[Concern]:
    fact, exposure = evaluation.context.book, evaluation.context.exposure
    if (book := usable(fact)) is None or exposure is None:
        yield note("your positions are unknown, so check overlap and exposure yourself")
        return
    stale = fact.status == "stale"
    yield from _overlap(evaluation, exposure, stale)
    yield from _sector(evaluation, exposure, stale)

    whose = "the book"
    if stale:
        whose = f"the stale book of {show_day(fact.at)}" if fact.at else "the stale book"
    if exposure.open_count:
        yield note(f"{whose} shows {_total(evaluation, exposure)}")
    elif book.warnings:  # Rows that were skipped are not a flat book.
        yield note("no open position could be read, so check overlap and exposure yourself")
    elif evaluation.context.takes:
        yield note(f"{whose} lists no position, but was saved before your latest Take")
    else:
        yield note(f"{whose} is flat")

    if clusters := exposure.expiry_clusters:
        weeks = [f"{show_day(each.week_of)} ({_tickers(each.tickers)})" for each in clusters]
        plural = "s" if len(weeks) > 1 else ""
        yield note(f"expiries cluster in the week{plural} of {join_words(weeks, most=2)}")
    if expired := [position.ticker for position in book.positions if position.expired]:
        yield note(f"{counted(len(expired), 'expired row')} ignored: {_tickers(expired)}")


def _overlap(evaluation: Evaluation, exposure: Exposure, stale: bool) -> Iterator[Concern]:
    # The book is taken to hold US listings, where the symbol may be another company's.
    if (held := exposure.same_ticker) and not evaluation.signal.foreign_venue:
        ticker, label = evaluation.signal.ticker, stale_label(stale)
        rows = join_words([_describe(position) for position in held], most=2)
        text = f"you already hold {ticker}{label}: {rows}"
        yield Concern("ticker_overlap", text, f"the {ticker} you already hold{label}")


def _sector(evaluation: Evaluation, exposure: Exposure, stale: bool) -> Iterator[Concern]:
    # With nothing else in the sector, the ticker overlap already covers it.
    if all(position in exposure.same_ticker for position in exposure.same_sector):
        return
    name = usable(evaluation.context.sector) or exposure.same_sector[0].sector
    sector = f'"{one_line(name, 30)}"'
    tickers = _tickers([position.ticker for position in exposure.same_sector])
    if exposure.sector_pct is None:
        yield note(f"you already hold {tickers} in the {sector} sector{stale_label(stale)}")
        return
    share = round(exposure.sector_pct)
    text = f"{sector} is already {share}% of the book{stale_label(stale)}: {tickers}"
    if share >= HEAVY_SECTOR_PCT:
        yield Concern("sector_heavy", text, f"a book heavy in the sector{stale_label(stale)}")
    else:
        yield note(text)


def _total(evaluation: Evaluation, exposure: Exposure) -> str:
    text = counted(exposure.open_count, "position")
    if exposure.unpriced_count == exposure.open_count:
        return f"{text}, unpriced"
    text += f" worth {dollars(round(exposure.total_usd, 0))}"
    if account := evaluation.limits.account_size:
        text += f" ({exposure.total_usd / account:.0%} of the account)"
    if exposure.unpriced_count:
        text += f", {exposure.unpriced_count} of them unpriced"
    return text


def _describe(position: Position) -> str:
    strike = f"at {position.strike}" if position.strike else None
    expiry = f"expiring {position.expiration}" if position.expiration else None
    side = "short" if position.quantity < 0 else "long"
    kind = position.type.removeprefix(f"{side.upper()} ")
    cells = (side, show_number(abs(position.quantity)), kind, strike, expiry)
    return one_line(" ".join(filter(None, cells)), 56)


def _tickers(tickers: Sequence[str]) -> str:
    return join_words([one_line(ticker, 12) for ticker in dict.fromkeys(tickers)], most=3)
