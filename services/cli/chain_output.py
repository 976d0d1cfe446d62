"""The table of `chain`."""

from collections.abc import Sequence
from datetime import datetime

from services.cli.output import say, say_table, say_wrapped
from shared.events.options import Contract
from shared.formats.numbers import show_number, show_span
from shared.formats.times import show_time
from shared.options.contracts import is_american, is_on_future, occ_symbol, settles_at
from shared.options.terms import terms_of
from shared.options.underlying import Underlying
from shared.views.contract_figures import UNITS, chain_heading, figures_of

_HEADING = ("Strike", "Bid", "Ask", "IV", "Delta", "Gamma", "Theta", "Vega", "OI", "Symbol")
_FORMATS = {"iv": ".1%", "delta": "z.2f", "gamma": ".4f", "theta": "z.3f", "vega": ".3f"}


def show_chain(
    by_expiry: Sequence[Sequence[Contract]], underlying: Underlying, source: str, now: datetime
) -> None:
    say_wrapped(*chain_heading(underlying, source, now))
    for listed in filter(None, by_expiry):
        say("", _expiry_title(listed[0], underlying))
        rows = [_HEADING, *(_cells(each, underlying) for each in listed)]
        say_table(rows, heading=True, right=range(len(_HEADING) - 1))
    say("", UNITS)


def _expiry_title(contract: Contract, underlying: Underlying) -> str:
    ticker, settles = underlying.ticker, settles_at(contract, underlying.ticker)
    if settles <= underlying.at:
        return f"Settled {show_time(settles, year=True)}"
    style = "American" if is_american(contract, ticker) else "European"
    title = (
        f"Settles {show_time(settles, year=True)}, in {show_span(settles - underlying.at)}. {style}"
    )
    if is_on_future(ticker) and contract.expiry in dict(underlying.yields):
        title += f", on a future at {terms_of(contract, underlying).price:.2f}"
    return title


def _cells(contract: Contract, underlying: Underlying) -> list[str]:
    figures = figures_of(contract, underlying)
    return [
        f"{show_number(contract.strike)}{contract.right[0].upper()}",
        *("-" if price is None else f"{price:.2f}" for price in (contract.bid, contract.ask)),
        *(format(figures[name], spec) if figures else "-" for name, spec in _FORMATS.items()),
        "-" if contract.open_interest is None else f"{contract.open_interest:,}",
        occ_symbol(contract, underlying.ticker),
    ]
