"""What the open trades can lose: options at their worst case, and shares at their stop.

Long shares with no stop are investments, and are left out. Otherwise a long-term holder would
always be over the limit. Short shares and futures are trades: with no stop, their risk is unknown.
"""

from decimal import Decimal
from typing import NamedTuple

from shared.events.book import Holding, MergedBook
from shared.portfolio.holdings import by_ticker, shares_of
from shared.portfolio.worst_case import worst_case

_ZERO = Decimal(0)


class OpenRisk(NamedTuple):
    usd: Decimal
    unlimited: list[str]  # These three name what `usd` leaves out.
    unknown: list[str]
    without_stop: list[str]
    needs_confirming: bool = False  # It would be lower if an assistant's fills were confirmed.


def open_risk(book: MergedBook) -> OpenRisk:
    usd, unlimited, unknown, without_stop = _ZERO, [], [], []
    for ticker, legs in by_ticker(book.holdings).items():
        options = [each for each in legs if each.right]
        shares = [each for each in legs if not each.right and each.multiplier]
        usd += sum(map(_loss_at_stop, shares), _ZERO)
        unstopped = [each for each in shares if each.stop is None]
        is_trade = any(each.quantity < 0 or each.asset == "future" for each in unstopped)
        if unstopped and not is_trade:
            without_stop.append(ticker)
        alone = worst_case(options)
        if is_trade or alone.unknown or not all(each.multiplier for each in legs):
            unknown.append(ticker)
        losses = [] if alone.unlimited else [alone.loss_usd]
        # Options that shares cover, or that protect shares, count only for what they add.
        if options and shares and not (together := worst_case(legs)).unlimited:
            losses.append(max(together.loss_usd - worst_case(shares).loss_usd, _ZERO))
        usd += min(losses, default=_ZERO)
        if not losses:
            unlimited.append(ticker)
    if book.file.value is None:
        unknown.append("the positions file")
    return OpenRisk(usd, unlimited, unknown, without_stop)


def _loss_at_stop(shares: Holding) -> Decimal:
    if shares.stop is None or shares.cost is None:
        return _ZERO
    return max((shares.cost - shares.stop) * shares_of(shares), _ZERO)
