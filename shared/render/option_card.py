"""The figures of a card's option order, and the table of the orders that a Take can name."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from shared.events.options import Candidate
from shared.events.recommendations import RecommendationMade
from shared.formats.numbers import show_number, show_price
from shared.formats.times import show_time
from shared.render.card import Choice, Line, clean_text
from shared.render.order_lines import why_not
from shared.views import option_text as text
from shared.views.card import Outcome

_EARNINGS_DAY = re.compile(r"\AEarnings on .*?(?= (?:come|are|may) )")
# The summary has a warning for each of these.
_IN_SUMMARY = ("The quotes are stale", "The market is closed", "The earnings date is unknown")
_ON_EARNINGS = ("Earnings on ", "They ", "The stop may not hold")


class OptionParts(NamedTuple):
    details: tuple[Line, ...] = ()
    earnings: tuple[Line, ...] = ()  # What a report does to the order.
    choices: tuple[Choice, ...] = ()


def option_parts(made: RecommendationMade, outcome: Outcome | None, choice: int) -> OptionParts:
    """`choice` is the order to lead with."""
    if (idea := made.options) is None:
        return OptionParts()
    if not idea.candidates:
        if idea.reason:
            return OptionParts(_lines([text.no_order(idea), *text.market_rows(idea)]))
        # An older card has only its stored sentences.
        return OptionParts(
            _lines((text.Row("", each) for each in idea.lines), strong=bool(idea.structure))
        )

    ticker, lead = made.signal.ticker, idea.candidates[choice - 1]
    wording = text.position_text if why_not(made, outcome) else text.order_text
    _, assumptions = text.result_rows(idea, lead)
    details, earnings = [assumptions], []
    for row in text.detail_rows(idea, lead):
        if row.text.startswith(_ON_EARNINGS):
            label = "Option" if lead is idea.candidates[0] else "Choice 1"
            earnings.append(text.Row(label, _EARNINGS_DAY.sub("They", row.text)))
        elif not row.text.startswith(_IN_SUMMARY):
            details.append(row)
    exits = {
        each.structure.valuation.valued_at for each in idea.candidates if each.structure.valuation
    }
    rows = zip(idea.candidates, text.results_table(idea.candidates), strict=True)
    choices = tuple(
        _choice(number, each, wording(ticker, each), results, lead, shows_exit=len(exits) > 1)
        for number, (each, results) in enumerate(rows, 1)
    )
    return OptionParts(_lines(details), _lines(earnings), choices if len(choices) > 1 else ())


def _choice(
    number: int,
    candidate: Candidate,
    order: str,
    results: dict[str, str],
    lead: Candidate,
    *,
    shows_exit: bool,
) -> Choice:
    structure = candidate.structure
    assert structure.valuation
    exit_time = show_time(structure.valuation.valued_at)
    figures = {
        "limit": text.show_premium(structure.debit),
        "contracts": str(text.size_of(candidate)),
        **results,
        "reward to risk": f"{show_number(structure.valuation.reward_to_risk)}:1",
        **({"modelled exit": exit_time} if shows_exit else {}),
    }
    details = {
        **text.greeks(candidate),
        "break-even": show_price(structure.break_even),
        "implied chance": text.show_chance(structure.valuation.profit_chance),
    }
    warning = structure.valuation.assignment or ""
    if lead.structure.valuation and warning == lead.structure.valuation.assignment:
        warning = "It has the same risk of assignment."
    return Choice(
        number=number,
        name=text.structure_name(structure),
        summary=f"{order}: {text.results_text(candidate)}"
        + (f", exit {exit_time}" if shows_exit else ""),
        figures=tuple(figures.items()),
        details=tuple(details.items()),
        warning=warning,
        is_lead=candidate is lead,
    )


def _lines(rows: Iterable[text.Row], *, strong: bool = False) -> tuple[Line, ...]:
    """`strong` applies to the first line only."""
    return tuple(
        Line(
            row.label,
            clean_text(row.text),
            warning=row.warning,
            strong=strong and not index,
            essential=True,
        )
        for index, row in enumerate(rows)
    )
