"""Company data types. A value that the source lacks is omitted, never zero."""

from collections.abc import Mapping
from datetime import date
from typing import Literal, NamedTuple

Span = Literal["quarter", "part of a year", "year", "instant"]


class Company(NamedTuple):
    symbol: str
    name: str | None
    is_company: bool  # False for a fund, an index or a coin.
    sector: str | None
    industry: str | None
    industry_key: str | None
    quoted_in: str | None  # The currency of its price, which may be pence: `GBp`.
    reports_in: str | None
    numbers: Mapping[str, float]  # By Yahoo's names, such as `trailingPE`.

    @property
    def valued_in(self) -> str | None:
        """A price may be in pence or cents, but a market cap is in whole units."""
        whole = {"GBp": "GBP", "ZAc": "ZAR", "ILA": "ILS"}
        return whole.get(self.quoted_in or "", self.quoted_in)


class Entry(NamedTuple):
    """One cell of a financial statement."""

    item: str
    span: Span
    end: date
    value: float


class Estimate(NamedTuple):
    item: Literal["EPS", "Revenue"]
    period: str  # Such as `next fiscal year`.
    mean: float
    low: float | None
    high: float | None
    analysts: int
    currency: str | None
    basis: str | None  # Of EPS: `gaap` or `normalized`.


class InsiderTrade(NamedTuple):
    on: date
    insider: str
    role: str | None
    kind: Literal["purchase", "sale", "other"]  # Other: a grant, a gift, an exercise.
    shares: float
    value: float | None
