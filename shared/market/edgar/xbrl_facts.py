"""EDGAR's XBRL `companyfacts`, reduced to one figure for each item and period.

Every filing repeats earlier periods, and stamps them all with its own `fy` and `fp`. So those two
fields are never read: a period is identified by its dates alone.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from itertools import pairwise
from operator import attrgetter
from statistics import mode

import msgspec

from shared.market.company import Span
from shared.market.edgar.figure import QUARTER_DAYS, FiledFigure
from shared.market.edgar.fourth_quarter import fourth_quarters
from shared.market.source import NoData

# Each item's concepts in US GAAP, then in IFRS. Of two in one filing, the first is the total.
CONCEPTS = {
    "Revenue": (
        "Revenues",
        "RevenuesNetOfInterestExpense",
        "RevenueFromContractWithCustomerExcludingAssessedTax",
        "RevenueFromContractWithCustomerIncludingAssessedTax",
        "SalesRevenueNet",
        "Revenue",
        "RevenueFromContractsWithCustomers",
    ),
    "Net income": ("NetIncomeLoss", "ProfitLossAttributableToOwnersOfParent"),
    "Diluted EPS": (
        "EarningsPerShareDiluted",
        "EarningsPerShareBasicAndDiluted",
        "DilutedEarningsLossPerShare",
    ),
    "Gross profit": ("GrossProfit",),
    "Operating income": ("OperatingIncomeLoss", "ProfitLossFromOperatingActivities"),
    "Operating cash flow": (
        "NetCashProvidedByUsedInOperatingActivities",
        "CashFlowsFromUsedInOperatingActivities",
    ),
    "Cash and equivalents": ("CashAndCashEquivalentsAtCarryingValue", "CashAndCashEquivalents"),
    "Total assets": ("Assets",),
    "Total liabilities": ("Liabilities",),
    "Shareholders' equity": ("StockholdersEquity", "EquityAttributableToOwnersOfParent"),
}
_TAXONOMIES = ("us-gaap", "ifrs-full")
# Not proxy statements, whose tables of pay repeat net income, often at the wrong scale.
_STATEMENTS = re.compile(r"(10-[KQ]T?|[24]0-F|[68]-K)(/A)?")
_MONEY = re.compile(r"[A-Z]{3}(/shares)?")
_YEAR_DAYS = range(350, 380)
_FILED = attrgetter("filed")


class _Fact(msgspec.Struct):
    end: date
    val: float | None
    accn: str
    form: str
    filed: date
    start: date | None = None


class _Concept(msgspec.Struct):
    units: dict[str, list[_Fact]] = {}


class CompanyFacts(msgspec.Struct):
    facts: dict[str, dict[str, msgspec.Raw]] = {}  # Megabytes, of which we read a few concepts.


def filed_figures(facts: CompanyFacts, before: date | None) -> list[FiledFigure]:
    """Each period as last filed, or as last filed `before` a day. The latest period is first."""
    figures: list[FiledFigure] = []
    for item in CONCEPTS:
        known = [each for each in _read(facts, item) if before is None or each.filed < before]
        known, versions = _in_the_reporting_currency(known), defaultdict(list)
        for figure in known:
            # Filings differ by a day or two on when a period began.
            versions[figure.span, figure.end].append(figure)
        split = _last_split(versions.values(), figures) if item == "Diluted EPS" else date.min
        # EPS that was last filed before a split is for other shares than today's.
        current = [_current_version(v) for v in versions.values() if max(map(_FILED, v)) >= split]
        figures += [*current, *fourth_quarters(current, known)]
    return sorted(figures, key=lambda figure: figure.end, reverse=True)


def _read(facts: CompanyFacts, item: str) -> Iterator[FiledFigure]:
    for concept in CONCEPTS[item]:
        for unit, fact in _facts_of(facts, concept):
            if fact.val is None or not _MONEY.fullmatch(unit) or not (span := _span(fact)):
                continue
            # A period that ends after it was filed is a filing error, or a forecast.
            if _STATEMENTS.fullmatch(fact.form) and fact.end <= fact.filed:
                period, filing = (span, fact.start, fact.end), (fact.form, fact.filed, fact.accn)
                yield FiledFigure(item, *period, fact.val, unit[:3], *filing, concept)


def _facts_of(facts: CompanyFacts, concept: str) -> Iterator[tuple[str, _Fact]]:
    for taxonomy in _TAXONOMIES:
        if raw := facts.facts.get(taxonomy, {}).get(concept):
            try:
                units = msgspec.json.decode(raw, type=_Concept).units
            except msgspec.ValidationError:
                raise NoData(f"the SEC's {concept} came in a form that cannot be read") from None
            yield from ((unit, fact) for unit, rows in units.items() for fact in rows)


def _span(fact: _Fact) -> Span | None:
    if fact.start is None:
        return "instant"
    days = (fact.end - fact.start).days
    if days in QUARTER_DAYS:
        return "quarter"
    if days in _YEAR_DAYS:
        return "year"
    return "part of a year" if QUARTER_DAYS.stop <= days < _YEAR_DAYS.start else None


def _in_the_reporting_currency(figures: Sequence[FiledFigure]) -> list[FiledFigure]:
    """A foreign filer may give its last year in dollars too, but no other year."""
    last_filed = max((each.filed for each in figures), default=None)
    currency = mode([each.currency for each in figures if each.filed == last_filed] or [""])
    return [each for each in figures if each.currency == currency]


def _last_split(eps: Iterable[Sequence[FiledFigure]], others: Sequence[FiledFigure]) -> date:
    """The first filing after the last split: it changed a period's EPS, but not its net income."""
    restated = {(f.span, f.end) for f in others if f.item == "Net income" and f.is_restated}
    changes = sorted(
        (new.filed, old.filed)
        for versions in eps
        for old, new in pairwise(sorted(versions, key=_FILED))
        if (new.span, new.end) not in restated
        and old.concept == new.concept
        and old.value * new.value > 0
        and not math.isclose(old.value, new.value, rel_tol=0.08, abs_tol=0.015)
    )
    found = date.min
    for changed_on, last_unchanged in changes:
        if last_unchanged >= found:  # Each filing for a year restates more periods for one split.
            found = changed_on
    return found


def _current_version(versions: Sequence[FiledFigure]) -> FiledFigure:
    """The last filing's value, credited to the first filing that gave it."""
    concepts = CONCEPTS[versions[0].item]
    last = max(versions, key=lambda v: (v.filed, v.accession, -concepts.index(v.concept)))
    first = min((v for v in versions if v.value == last.value), key=lambda v: v.filed)
    changed = any(v.concept == last.concept and v.value != last.value for v in versions)
    return first._replace(is_restated=changed)
