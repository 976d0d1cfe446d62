"""What could make a proposal's figures wrong: old quotes, a distant entry, and earnings."""

from collections.abc import Iterator

from services.committee.evaluation import Evaluation
from shared.events.options import OptionIdea
from shared.formats.numbers import show_price
from shared.formats.times import show_time
from shared.options.crush import Report
from shared.options.quotes import bid_ask
from shared.trading.hours import trading_hours


def option_warnings(
    evaluation: Evaluation, idea: OptionIdea, report: Report | None
) -> Iterator[str]:
    if (structure := idea.structure) is None or idea.inputs is None:
        return
    if evaluation.context.chain and evaluation.context.chain.status == "stale":
        quoted_at = show_time(idea.inputs.quoted_at)
        yield f"The quotes are stale ({quoted_at}): check the price before you order."
    elif evaluation.context.market_closed:
        yield "The market is closed: check the price after the open."
    spreads = sum(map(bid_ask, structure.legs))
    if abs(structure.debit - structure.quoted_debit) > max(spreads, 0.05 * structure.limit_price):
        yield (
            f"It was quoted at {show_price(abs(structure.quoted_debit))} with the price near "
            f"{show_price(round(idea.inputs.spot, 2))}. The limit is modelled for your entry at "
            f"{show_price(idea.inputs.entry)}."
        )
    if not evaluation.is_day_trade:  # Companies report outside the session.
        yield from _earnings(evaluation, idea, report)


def _earnings(evaluation: Evaluation, idea: OptionIdea, report: Report | None) -> Iterator[str]:
    if idea.earnings == "unknown":
        yield "The earnings date is unknown, so no fall in volatility is counted: check it."
    valuation = idea.structure.valuation if idea.structure else None
    if not (idea.earnings == "before_expiry" and idea.earnings_on and valuation and idea.inputs):
        return
    earnings = f"Earnings on {evaluation.earnings_day(idea.earnings_on)}"
    if (
        idea.inputs.quoted_at
        < trading_hours("stock", idea.earnings_on).opens
        <= idea.inputs.entered_at
    ):
        yield f"{earnings} are taken to come after the close. If they come earlier, look again."
        earnings = "They"
    if not (report and (after := valuation.legs[0].iv_after_report)):
        yield f"{earnings} may be out already, or come after expiry: the quotes hold no premium."
        return
    fall = f"a fall in volatility from {valuation.legs[0].iv:.0%} to {after:.0%}"
    fall += "" if report.is_measured else " (a guess)"
    if report.at > valuation.valued_at:
        yield f"{earnings} come after the planned exit. Staying in risks a gap, and {fall}."
        return
    yield f"{earnings} come before the planned exit, so the figures allow for {fall}."
    if valuation.gap_price:
        yield f"The stop may not hold: a gap to {show_price(valuation.gap_price)} is priced in."
