"""Format financial statements, one fact per line. Yahoo's and the SEC's share one format."""

from collections.abc import Iterator, Sequence
from datetime import date, timedelta
from typing import TypeVar

from shared.formats.numbers import show_money
from shared.market.company import Entry
from shared.market.edgar.figure import FiledFigure

F = TypeVar("F", Entry, FiledFigure)

_HEADLINES = ("Revenue", "Net income", "Diluted EPS")
_DISCONTINUED = timedelta(days=370)  # An item that lags the rest by more is no longer reported.
_A_YEAR_IN_DAYS = range(357, 374)  # A fiscal year may have 52 or 53 weeks.


def reported(entries: Sequence[Entry], currency: str | None) -> list[str]:
    return [
        f"{each.item}, {_period(each)}: {show_money(each.value, currency)}{_growth(each, entries)}"
        for each in _select(entries)
    ]


def filed(figures: Sequence[FiledFigure]) -> list[str]:
    return [
        f"{each.item}, {_period(each)}: {show_money(each.value, each.currency)}"
        f"{_exact_amount(each)}{_growth(each, figures)} ({_origin(each)})"
        for each in _select(figures)
    ]


def _origin(figure: FiledFigure) -> str:
    filing = f"{'restated, ' if figure.is_restated else ''}{figure.form} filed {figure.filed}"
    return f"derived: the year less its earlier quarters; {filing}" if figure.is_derived else filing


def _exact_amount(figure: FiledFigure) -> str:
    """The exact amount, so that a claim which quotes the filing's digits can be verified."""
    amount = abs(figure.value)
    if amount < 1e6 or float(f"{amount:.3g}") == amount:
        return ""
    sign = "-" if figure.value < 0 else ""
    digits = f"${amount:,.0f}" if figure.currency == "USD" else f"{amount:,.0f} {figure.currency}"
    return f" ({sign}{digits})"


def _select(figures: Sequence[F]) -> Iterator[F]:
    """Headline items, then the others, then the headlines a year earlier. Input is latest first."""
    latest: dict[tuple[str, str], F] = {}
    for each in figures:
        if figures[0].end - each.end <= _DISCONTINUED:
            latest.setdefault((each.item, each.span), each)
    headlines = [
        latest[key]
        for item in _HEADLINES
        for key in ((item, "quarter"), (item, "year"))
        if key in latest
    ]
    others: dict[tuple[str, bool], F] = {}
    newest: dict[str, date] = {}
    for each in sorted(latest.values(), key=lambda f: (f.end, f.span == "quarter"), reverse=True):
        is_newest = newest.setdefault(each.item, each.end) == each.end
        if is_newest and all(each.item != headline.item for headline in headlines):
            # A derived quarter does not displace the year as it was filed.
            others.setdefault((each.item, isinstance(each, FiledFigure) and each.is_derived), each)
    yield from headlines
    yield from others.values()
    yield from filter(None, (_a_year_before(each, figures) for each in headlines))


def _a_year_before(figure: F, figures: Sequence[F]) -> F | None:
    alike = (each for each in figures if (each.item, each.span) == (figure.item, figure.span))
    return next((each for each in alike if (figure.end - each.end).days in _A_YEAR_IN_DAYS), None)


def _growth(figure: F, figures: Sequence[F]) -> str:
    """Growth on the year, unless either is a loss. Not for EPS, which a split may distort."""
    before = _a_year_before(figure, figures) if figure.item in ("Revenue", "Net income") else None
    if before is None or min(before.value, figure.value) <= 0:
        return ""
    return f", {figure.value / before.value - 1:+.1%} on the year"


def _period(figure: Entry | FiledFigure) -> str:
    if figure.span == "instant":
        return f"at {figure.end}"
    if isinstance(figure, FiledFigure) and figure.span == "part of a year":
        return f"from {figure.start} to {figure.end}"
    return f"{figure.span} to {figure.end}"
