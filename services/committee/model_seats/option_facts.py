"""The option figures that a model may cite, beyond those on the card."""

from collections.abc import Iterator

from services.committee.phrasing import one_decimal
from shared.events.options import Candidate, OptionIdea
from shared.formats.numbers import dollars, show_number
from shared.llm.fact_check import Level
from shared.views.option_text import position_text, results_text, size_of, size_text


def option_facts(ticker: str, options: OptionIdea) -> Iterator[str]:
    """The usual ratios are among them, so that a model need not compute any."""
    if (structure := options.structure) and (valuation := structure.valuation):
        if size_of(options.candidates[0]) > 1:
            yield f"For 1 contract: {results_text(Candidate(structure=structure))}"
        ratio = show_number(valuation.reward_to_risk)
        yield f"The option's reward to risk is {ratio}:1 at the first target. Weigh this one."
        if gain := structure.max_gain_usd:
            odds = one_decimal(gain / structure.max_loss_usd)
            yield f"Maximum gain {dollars(gain)} a contract, only at expiry; {odds}:1 to the worst"
    for other in options.candidates[1:]:
        yield f"Or {position_text(ticker, other)}; for {size_text(other)}, {results_text(other)}"
    if (volatility := options.volatility) and volatility.implied and volatility.realised:
        implied, realised = volatility.implied, volatility.realised
        yield (
            f"Implied {one_decimal(implied * 100)}% is {one_decimal(implied / realised)}x "
            f"realised {one_decimal(realised * 100)}%, "
            f"{one_decimal(abs(implied - realised) * 100)} points apart"
        )


def option_levels(options: OptionIdea | None) -> Iterator[Level]:
    """The chosen structure's prices, with what a model may call each."""
    if options and (structure := options.structure):
        yield Level(structure.break_even, "break.{0,2}even")
        for leg in filter(None, (structure.long, structure.short)):
            yield Level(leg.strike, "strike|spread|wide|width|the.money|[io]tm")
