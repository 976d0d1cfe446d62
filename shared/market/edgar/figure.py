"""One figure from a company's filed statements."""

from datetime import date
from typing import NamedTuple

from shared.market.company import Span

QUARTER_DAYS = range(77, 120)  # Retailers have quarters of 12 to 17 weeks.


class FiledFigure(NamedTuple):
    item: str  # A key of `xbrl_facts.CONCEPTS`.
    span: Span
    start: date | None
    end: date
    value: float
    currency: str
    form: str
    filed: date
    accession: str
    concept: str
    is_restated: bool = False  # An earlier filing gave another value, perhaps before a split.
    is_derived: bool = False  # A fourth quarter that was not filed. The filing is the year's.
