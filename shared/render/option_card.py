"""A card's option order, its figures, and the table of the orders that a Take can name."""

from collections.abc import Iterable
from typing import NamedTuple

from shared.events.options import Candidate
from shared.events.recommendations import RecommendationMade
from shared.formats.numbers import show_number, show_price
from shared.formats.times import show_time
from shared.render.card import Choice, Line, clean_text
from shared.views import option_text as text
from shared.views.card import Outcome

_NOT_AN_ORDER = {"PASS": "Not advised", "WATCHING": "Not yet"}


class OptionParts(NamedTuple):
    order: tuple[Line, ...] = ()
    details: tuple[Line, ...] = ()
    choices: tuple[Choice, ...] = ()


def option_parts(made: RecommendationMade, outcome: Outcome | None, choice: int) -> OptionParts:
    """`choice` is the order to lead with."""
    if (idea := made.options) is None:
        return OptionParts()
    if not idea.candidates:
        if idea.reason:
            return OptionParts(_lines([text.no_order(idea)]), _lines(text.market_rows(idea)))
        # An older card has only its stored sentences.
        return OptionParts(
            details=_lines((text.Row("", each) for each in idea.lines), strong=bool(idea.structure))
        )

    ticker, lead = made.signal.ticker, idea.candidates[choice - 1]
    label = _why_not(made, outcome)
    wording = text.position_text if label else text.order_text
    order = (text.Row(label or "Order", wording(ticker, lead)), *text.result_rows(idea, lead))
    exits = {
        each.structure.valuation.valued_at for each in idea.candidates if each.structure.valuation
    }
    rows = zip(idea.candidates, text.results_table(idea.candidates), strict=True)
    choices = tuple(
        _choice(number, each, wording(ticker, each), results, lead, shows_exit=len(exits) > 1)
        for number, (each, results) in enumerate(rows, 1)
    )
    return OptionParts(
        _lines(order, strong=not label),
        _lines(text.detail_rows(idea, lead)),
        choices if len(choices) > 1 else (),
    )


def _why_not(made: RecommendationMade, outcome: Outcome | None) -> str | None:
    """The label of a trade that must not read as an instruction. None if it may."""
    if outcome in ("PASS", "EXPIRED"):
        return "Not taken"
    return None if outcome == "TAKE" else _NOT_AN_ORDER.get(made.action)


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
