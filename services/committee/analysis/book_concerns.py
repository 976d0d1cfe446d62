"""What a new trade does to the merged book: it adds to a ticker, a sector or a side, or hedges."""

from collections.abc import Iterator, Sequence

from services.committee.analysis.concerns import Concern, note
from services.committee.evaluation import Evaluation, stale_label, usable
from shared.events.contexts import Bet
from shared.formats.numbers import dollars
from shared.formats.text import counted, join_words, one_line
from shared.formats.times import show_day
from shared.market.sectors import UNKNOWN, share_a_sector
from shared.portfolio.bets import bets_of
from shared.portfolio.direction import market_side
from shared.trading.levels import side_of

HEAVY_SECTOR_PCT = 40
LEANING_BETS = 2
CROWDED_BETS = 4


def book_concerns(evaluation: Evaluation) -> Iterator[Concern]:
    if bets := bets_of(evaluation.context):
        yield from _overlaps(evaluation, bets)
    yield from _whole_book(evaluation, bets)


def _overlaps(evaluation: Evaluation, bets: Sequence[Bet]) -> Iterator[Concern]:
    signal = evaluation.signal
    market, side = market_side(signal.ticker, signal.asset, signal.direction)
    alike, against, others = list[Bet](), list[Bet](), list[Bet]()
    for bet in bets:
        its_market, its_side = market_side(bet.ticker, bet.asset, bet.direction)
        if its_market == market and its_side:
            (alike if its_side == side else against).append(bet)
        if (bet.ticker, bet.foreign_venue) == (signal.ticker, signal.foreign_venue):
            yield _same_ticker(evaluation, bet)
        elif its_market == market and its_side == side:
            others.append(bet)
    yield from _sector(evaluation, bets, others, alike)
    yield from _side(side_of(side or signal.direction), alike, against)


def show_stake(evaluation: Evaluation, bets: Sequence[Bet]) -> str:
    """How many tickers are held, and their worst case."""
    text = f"positions in {counted(len(bets), 'ticker')}"
    if total := sum(bet.at_stake_usd for bet in bets):
        text += f" with {dollars(round(total, 0))} at stake"
        if account := evaluation.limits.account_size:
            text += f" ({total / account:.0%} of the account)"
    if unlimited := [bet for bet in bets if bet.is_unlimited]:
        text += f", and no limit to the loss on {_tickers(unlimited)}"
    if unsized := [bet for bet in bets if bet.is_unsized and not bet.is_unlimited]:
        text += (
            f", and an unknown risk on {_tickers(unsized)}"
            if len(unsized) < len(bets) or total
            else ", of unknown size"
        )
    return text


def _same_ticker(evaluation: Evaluation, bet: Bet) -> Concern:
    label = _stale_label(evaluation)
    if bet.direction and bet.direction != evaluation.signal.direction:
        trade = f"your open {bet.ticker} trade{label} ({bet.text})"
        return Concern("hedge", f"this alert opposes {trade}, so it would hedge or undo it")
    text = f"you already hold {bet.ticker}{label}: {bet.text}"
    if bet.direction:
        text += ". This alert confirms that trade, and adds to its risk"
    return Concern("ticker_overlap", text, f"the {bet.ticker} you already hold{label}")


def _sector(
    evaluation: Evaluation, bets: Sequence[Bet], others: Sequence[Bet], alike: Sequence[Bet]
) -> Iterator[Concern]:
    """`alike` are the bets on the trade's side, and `others` are those on other tickers."""
    sector = usable(evaluation.context.sector) or UNKNOWN
    if evaluation.signal.asset not in ("stock", "crypto"):  # Every future's sector is "Future".
        return
    if not any(share_a_sector(sector, bet.sector) for bet in others):
        return
    within = [bet for bet in alike if share_a_sector(sector, bet.sector)]
    name, label = f'"{one_line(sector, 30)}"', _stale_label(evaluation)
    total = sum(bet.at_stake_usd for bet in bets)
    if not total or any(bet.is_unsized or bet.is_unlimited for bet in within):
        text = f"in the {name} sector you already have {_tickers(within)} on this side{label}"
    else:
        share = round(100 * sum(bet.at_stake_usd for bet in within) / total)
        text = f"{name} on this side is {share}% of what is at stake{label}: {_tickers(within)}"
        if share < HEAVY_SECTOR_PCT:
            yield note("book_sector", text)
            return
    yield Concern("sector_heavy", text, f"a book heavy in the sector{label}")


def _side(side: str, alike: Sequence[Bet], against: Sequence[Bet]) -> Iterator[Concern]:
    other = "short" if side == "long" else "long"
    if len(against) > len(alike):
        text = f"this hedges a book that leans {other}: {_tickers(against, 4)}"
        yield Concern("hedge", text)
    elif len(alike) >= LEANING_BETS and len(alike) > len(against):
        is_crowded = len(alike) >= CROWDED_BETS
        state = f"is crowded with {len(alike)}" if is_crowded else f"already has {len(alike)}"
        offset = f", against {counted(len(against), other)}" if against else ""
        yield Concern(
            "side_crowded" if is_crowded else "side_leaning",
            f"the book {state} {side}s{offset}: {_tickers(alike, 5)}",
            f"the {len(alike)} {side}s you already have",
        )


def _whole_book(evaluation: Evaluation, bets: Sequence[Bet]) -> Iterator[Concern]:
    context = evaluation.context
    fact, file, whose = context.book, usable(context.book), "the book"
    if fact.status == "stale":
        whose = f"the stale book of {show_day(fact.at)}" if fact.at else "the stale book"
    if file is None:
        yield note(
            "book_unknown", "your positions are unknown, so check overlap and exposure yourself"
        )
        whose = "what is known of the book"
    if bets:
        yield note("book", f"{whose} has {show_stake(evaluation, bets)}")
    elif file and file.warnings:  # Rows that were skipped are not a flat book.
        yield note("book", "no open position could be read, so check overlap and exposure yourself")
    elif file:
        yield note("book", f"{whose} is flat")
    if context.disagreements:
        yield note(
            "book_disagrees",
            'the journal and the positions file disagree, as "committee book" shows',
        )
    if clusters := context.exposure and context.exposure.expiry_clusters:
        weeks = [f"{show_day(each.week_of)} ({_named(each.tickers)})" for each in clusters]
        plural = "s" if len(weeks) > 1 else ""
        yield note(
            "book_expiries", f"expiries cluster in the week{plural} of {join_words(weeks, most=2)}"
        )
    if expired := [row.ticker for row in (file.positions if file else ()) if row.expired]:
        yield note(
            "book_expired", f"{counted(len(expired), 'expired row')} ignored: {_named(expired)}"
        )


def _stale_label(evaluation: Evaluation) -> str:
    return stale_label(evaluation.context.book.status == "stale")


def _tickers(bets: Sequence[Bet], most: int = 3) -> str:
    return _named([bet.ticker for bet in bets], most)


def _named(tickers: Sequence[str], most: int = 3) -> str:
    return join_words([one_line(ticker, 12) for ticker in dict.fromkeys(tickers)], most=most)
