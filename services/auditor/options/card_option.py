"""Finds the option structure of a card that is to be graded."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from shared.events.options import Contract, Dividend, Leg, PricingInputs, Structure
from shared.options.contracts import settles_at
from shared.options.crush import Report, volatility_before
from shared.options.pricing import value
from shared.options.terms import YEAR
from shared.options.underlying import Underlying
from shared.views.card import CardView
from shared.views.option_choices import chosen


class CardOption(NamedTuple):
    ticker: str
    choice: int
    structure: Structure
    legs: tuple[Leg, ...]
    inputs: PricingInputs
    is_earnings_unknown: bool

    @property
    def contracts(self) -> tuple[Contract, ...]:
        """In the order of `legs`."""
        return self.structure.legs

    @property
    def symbols(self) -> tuple[str, ...]:
        return tuple(leg.symbol for leg in self.legs)

    @property
    def settles_at(self) -> datetime:
        return settles_at(self.structure.long, self.ticker)

    def underlying(self, price: float, at: datetime) -> Underlying:
        """With the card's rate and dividends."""
        inputs = self.inputs
        dividends = tuple(Dividend(ex_date=day, amount=paid) for day, paid in inputs.dividends)
        return Underlying(self.ticker, price, at, inputs.rate_pct / 100, dividends, inputs.yields)

    def ivs_before_report(
        self, ivs: Sequence[float], quoted_at: datetime, at: datetime
    ) -> tuple[float, ...]:
        """Carry the legs' volatilities to another time before earnings, as the card did."""
        inputs, carried = self.inputs, []
        on_card, years, left = (
            (self.settles_at - each) / YEAR for each in (inputs.quoted_at, quoted_at, at)
        )
        for leg, iv in zip(self.legs, ivs, strict=True):
            if (due := inputs.report_at) and at < due and leg.iv_after_report:
                variance = (leg.iv**2 - leg.iv_after_report**2) * on_card
                report = Report(due, due, variance, inputs.is_report_measured)
                carried.append(volatility_before(report, iv, years, left))
            else:
                carried.append(iv)
        return tuple(carried)

    def value(self, price: float, at: datetime, ivs: Sequence[float]) -> float:
        """The structure's middle price for one share, with these volatilities for its legs."""
        underlying = self.underlying(price, at)
        legs = zip(self.legs, self.contracts, ivs, strict=True)
        return sum(leg.quantity * value(contract, underlying, iv) for leg, contract, iv in legs)


def card_option(card: CardView) -> CardOption | None:
    """The structure that the Take named, or else the first of the latest revision.

    None if there is none, or if the card is of an older release, which stored too little to price.
    """
    made = card.made
    if not (made and made.options and (inputs := made.options.inputs)):
        return None
    candidate = chosen(made, card.choice)
    if not (candidate and (valuation := candidate.structure.valuation)):
        return None
    is_unknown = made.options.earnings == "unknown"
    return CardOption(
        made.signal.ticker, card.choice, candidate.structure, valuation.legs, inputs, is_unknown
    )
