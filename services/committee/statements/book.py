"""The private facts: positions, the account, the size, and what follows from them."""

from collections.abc import Iterator

from services.committee.analysis.prepare import Analysis
from services.committee.statements.line import Line, stale
from shared.formats.numbers import dollars
from shared.formats.text import one_line
from shared.portfolio.bets import bets_of
from shared.trading.levels import side_of
from shared.views.option_text import results_text, size_text

MAX_POSITIONS = 8
_ON_EVERY_CARD = ("book", "book_unknown")  # With no position, they say it is flat or unknown.


def has_book_to_weigh(analysis: Analysis) -> bool:
    """Whether the trader has a position, or a private concern such as a loss limit."""
    private = (each for each in analysis.concerns if each not in analysis.public_concerns)
    has_concern = any(each.topic not in _ON_EVERY_CARD for each in private)
    return has_concern or bool(bets_of(analysis.evaluation.context))


def book_lines(analysis: Analysis) -> Iterator[Line]:
    """The book's total and its overlaps with the trade are among the concerns."""
    evaluation, options = analysis.evaluation, analysis.options
    context, ticker = evaluation.context, evaluation.signal.ticker
    others = [bet for bet in bets_of(context) if bet.ticker != ticker]
    for number, bet in enumerate(others[:MAX_POSITIONS], 1):
        side = side_of(bet.direction) if bet.direction else "neutral or of unknown side"
        text = f"your {one_line(bet.ticker, 12)} position is {side}{stale(context.book)}"
        yield Line(f"position_{number}", f"{text}: {one_line(bet.text, 120)}", quoted=True)
    if account := evaluation.limits.account_size:
        yield Line("account", f"the account is {dollars(account)}")
    if analysis.size:
        yield Line("size", analysis.size.text, quoted=bool(evaluation.signal.foreign_venue))
    if options and options.candidates and options.contracts:
        order = options.candidates[0]
        yield Line("order_size", f"the order is for {size_text(order)}: {results_text(order)}")
    if options and options.reason:
        yield Line("no_option_reason", f"there is no option order: {options.reason}", quoted=True)
