"""The merged book and its valuation, in plain text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from shared.events.base import to_json
from shared.events.book import Holding, MergedBook
from shared.events.contexts import Book, Position
from shared.events.limits import Limit
from shared.formats.numbers import as_number, show_number, show_price, show_span, show_usd
from shared.formats.text import counted, join_words
from shared.formats.times import show_time
from shared.portfolio.file_holdings import combine
from shared.portfolio.holdings import by_ticker, show_terms
from shared.portfolio.valuation import FALL, VOLATILITY_JUMP, Figure, Valuation, ValuedLeg
from shared.portfolio.worst_case import WorstCase, worst_case

_FIGURES: tuple[Figure, ...] = (
    "value_usd", "profit_usd", "spy_delta", "theta", "vega", "stress_usd",
)  # fmt: skip
_MARKS = {"live": "live", "stale": "stale", "modelled": "modelled", "file": "from the file"}


def merged_lines(book: MergedBook, now: datetime, valuation: Valuation | None = None) -> list[str]:
    """Warnings, Takes and totals come before the rows, so that a long book cannot hide them."""
    rows = [f"{label}: {text}" for label, text in summary_rows(book, valuation)]
    if valuation or book.has_journal:
        legs = valuation.legs if valuation else tuple(map(ValuedLeg, book.holdings))
        rows += [_leg_line(leg) for leg in legs if leg.holding.source != "take"]
    else:  # The file's own rows say more, such as its P/L.
        rows += map(_row_line, (book.file.value or Book()).positions)
    return [*notice_lines(book, now), *rows]


def notice_lines(book: MergedBook, now: datetime) -> list[str]:
    """Where the book comes from, what is wrong with it, and the Takes that are not yet filled."""
    fact = book.file
    warnings = (fact.note, *fact.value.warnings) if fact.value else ()
    return [
        _heading(book, now),
        *(f"Warning: {each}" for each in (*warnings, *book.disagreements, *book.lapses) if each),
        *(
            f"Taken, and not filled yet: {take.ticker} {take.direction}, "
            f"{show_time(take.taken_at)} ({take.signal_id})"
            for take in book.takes
        ),
    ]


def summary_rows(book: MergedBook, valuation: Valuation | None = None) -> list[tuple[str, str]]:
    """The totals, each with what it leaves out."""
    if not book.holdings:
        return []
    worst = show_worst_case(worst_case(book.holdings))
    sized = {each.signal_id for each in book.holdings if each.source == "take"}
    if sized:
        worst += f"; with {counted(len(sized), 'unfilled Take')} at the card's size"
    if unsized := len(book.takes) - len(sized):
        worst += f"; without {counted(unsized, 'unfilled Take')} of unknown size"
    return [("Worst case", worst), *(_valued_rows(valuation) if valuation else ())]


def show_worst_case(worst: WorstCase) -> str:
    text = f"${worst.at_stake_usd:,.0f} at stake"
    if round(worst.loss_usd) != round(worst.at_stake_usd):
        text += f", a loss of ${worst.loss_usd:,.0f} after premium received"
    if worst.unlimited:
        rest = f"; otherwise {text}" if worst.at_stake_usd else ""
        text = f"unlimited on {join_words(worst.unlimited, most=4)}{rest}"
    if not worst.unknown:
        return text
    unknown = f"unknown for {join_words(worst.unknown, most=4)}"
    return f"{text}; {unknown}" if worst.at_stake_usd or worst.unlimited else unknown


def show_mark(leg: ValuedLeg) -> str:
    if leg.mark is None:
        return "no mark"
    if _is_spread_price(leg):
        return (
            f"{show_price(round(leg.mark.price, 2))} (the spread, from the file)"
            if leg.mark.price
            else "in the spread"
        )
    price = show_price(round(leg.mark.price, 4 if leg.mark.status in ("live", "stale") else 2))
    return price if leg.mark.status == "live" else f"{price} ({_MARKS[leg.mark.status]})"


def own_profit(leg: ValuedLeg) -> float | None:
    """None for a leg of a spread that has only one cost for all its legs."""
    return None if leg.holding.cost_is_shared else leg.profit_usd


def book_json(book: MergedBook, valuation: Valuation, limits: Sequence[Limit]) -> dict[str, Any]:
    held: dict[str, list[ValuedLeg]] = {}
    taken: dict[str | None, list[dict[str, Any]]] = {}
    for leg in valuation.legs:
        if leg.holding.source == "take":
            taken.setdefault(leg.holding.signal_id, []).append(_leg_json(leg.holding, [leg]))
        else:
            held.setdefault(leg.holding.symbol, []).append(leg)
    fact = book.file
    is_complete = fact.value is not None and not fact.value.has_skipped_rows
    worst = _worst_json(worst_case(book.holdings))
    is_known = is_complete or bool(book.holdings)  # An unknown book does not come to zero.
    totals: dict[str, float | None] = {
        each: _rounded(valuation.total(each).value) if is_known else None for each in _FIGURES
    }
    if not is_complete or len(taken) < len(book.takes):
        worst["max_loss_usd"] = None
    return {
        "at": valuation.at,
        "holdings": [
            _leg_json(whole, legs)
            for _, legs in sorted(held.items())
            if (whole := combine([leg.holding for leg in legs]))
        ],
        "cash_usd": as_number(book.cash_usd),
        "takes": [{**to_json(t), "legs": taken.get(t.signal_id, [])} for t in book.takes],
        "disagreements": book.disagreements,
        "status": fact.status,
        "warnings": [
            *filter(None, [fact.note]),
            *(fact.value or Book()).warnings,
            *book.lapses,
            *_dividend_warnings(valuation),
        ],
        "is_complete": is_complete,
        **worst,
        **totals,
        "legs_left_out": {each: valuation.total(each).missing for each in _FIGURES},
        "underlyings": [
            {"ticker": ticker, **_worst_json(worst_case(legs))}
            for ticker, legs in by_ticker(book.holdings).items()
        ],
        "marks_source": valuation.source,
        "marks_problem": valuation.problem,
        "limits": limits,
    }


def _heading(book: MergedBook, now: datetime) -> str:
    fact, trades = book.file, {each.trade_id for each in book.holdings} - {None}
    journal = f"{counted(len(trades), 'open trade')} in the journal" if book.has_journal else ""
    if fact.value is None:
        cause = fact.note or "no cause given"
        if journal:
            return f"{journal}. The positions file is unknown, so you may hold more: {cause}"
        return f"The book is unknown, which is not flat: {cause}"
    if journal and fact.at is None:
        return f"{journal}, and no positions file"
    rows = len(fact.value.positions)
    count = {0: "No positions", 1: "1 position"}.get(rows, f"{rows} positions")
    saved = f", saved {show_span(now - fact.at)} ago" if fact.at else ""
    stale = "STALE: " if fact.status == "stale" else ""
    return f"{stale}{count} in the file{saved}{journal and f'; {journal}'}"


def _valued_rows(valuation: Valuation) -> Iterator[tuple[str, str]]:
    def text(figure: Figure, unit: str = "") -> str:
        value, missing = valuation.total(figure)
        if value is None:
            return "unknown"
        shown = f"{value:+,.0f}" if figure == "spy_delta" else show_usd(round(value))[:-3]
        return f"{shown}{unit}" + (f" (without {counted(missing, 'leg')})" if missing else "")

    legs = valuation.legs
    counts = Counter(_MARKS[leg.mark.status] if leg.mark else "missing" for leg in legs)
    marks = ", ".join(f"{count} {status}" for status, count in counts.items())
    times = [leg.mark.at for leg in legs if leg.mark and leg.mark.at]
    marks += f" ({valuation.source}, the oldest of {show_time(min(times))})" if times else ""
    yield "Marks", f"{marks}: {valuation.problem}" if valuation.problem else marks
    is_live = counts.keys() <= {"live", "missing"} or valuation.total("profit_usd").value is None
    yield (
        "Open profit",
        text("profit_usd") + ("" if is_live else ", on marks that are not all live"),
    )
    yield "Delta", text("spy_delta", " shares of SPY")
    yield "Theta", text("theta", " a day")
    yield "Vega", text("vega", " a point")
    stress = text("stress_usd")
    priced = (leg for leg in legs if leg.stress_usd is not None)
    if no_beta := list(dict.fromkeys(leg.holding.ticker for leg in priced if leg.beta is None)):
        stress += f"; {join_words(no_beta, most=3)} moved {FALL:.0%}, for want of a beta"
    yield f"SPY -{FALL:.0%}, volatility +{VOLATILITY_JUMP * 100:.0f} points", stress
    for warning in _dividend_warnings(valuation):
        yield "Dividends", warning


def _dividend_warnings(valuation: Valuation) -> Iterator[str]:
    if tickers := join_words(valuation.without_dividends, most=4):
        yield f"The Greeks leave out any dividends of {tickers}, which could not be read"


def _is_spread_price(leg: ValuedLeg) -> bool:
    return bool(leg.mark and leg.mark.status == "file" and leg.holding.cost_is_shared)


def _leg_line(leg: ValuedLeg) -> str:
    held, profit = leg.holding, own_profit(leg)
    return _bullet(
        f"{held.ticker} {show_terms(held)}",
        f"qty {show_number(float(held.quantity))}",
        held.own_cost and f"cost {show_price(round(held.own_cost, 4))}",
        leg.mark and f"now {show_mark(leg)}",
        profit is not None and f"P/L {show_usd(profit)}",
    )


def _row_line(held: Position) -> str:
    what = (held.ticker, held.type, held.strike, held.expiration, held.expired and "(expired)")
    return _bullet(
        " ".join(word for word in what if word),
        f"qty {show_number(held.quantity)}",
        held.avg_cost is not None and f"cost {show_price(held.avg_cost)}",
        held.current_price is not None and f"now {show_price(held.current_price)}",
        held.pnl and f"P/L {held.pnl}",
    )


def _bullet(*parts: object) -> str:
    return "• " + " · ".join(str(part) for part in parts if part)


def _leg_json(whole: Holding, legs: Sequence[ValuedLeg]) -> dict[str, Any]:
    def total(figure: str) -> float | None:
        values = [getattr(leg, figure) for leg in legs]
        return None if None in values else _rounded(sum(values))

    first = legs[0]
    return {
        "symbol": whole.symbol,
        "quantity": as_number(whole.quantity),
        "ticker": whole.ticker,
        "sources": sorted({leg.holding.source for leg in legs}),
        "cost": _rounded(whole.own_cost, 6),
        "mark": _rounded(first.mark.price, 6)
        if first.mark and not _is_spread_price(first)
        else None,
        "mark_status": first.mark and first.mark.status,
        "marked_at": first.mark and first.mark.at,
        "iv": _rounded(first.iv, 4),
        "beta": _rounded(first.beta),
        **{figure: total(figure) for figure in ("delta", *_FIGURES)},
        **({"profit_usd": None} if whole.own_cost is None else {}),
        **({"value_usd": None} if _is_spread_price(first) else {}),
    }


def _worst_json(worst: WorstCase) -> dict[str, Any]:
    """The whole is null unless it is bounded and known."""
    is_whole = not (worst.unlimited or worst.unknown)
    return {
        "max_loss_usd": as_number(worst.loss_usd) if is_whole else None,
        "at_stake_usd": as_number(worst.at_stake_usd),
        "unlimited": worst.unlimited,
        "unknown_risk": worst.unknown,
    }


def _rounded(value: float | None, digits: int = 2) -> float | None:
    return None if value is None else round(value, digits) + 0.0
