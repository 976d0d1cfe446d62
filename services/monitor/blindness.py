"""Tells the trader when the monitor cannot get a price or bars, and when it can again."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from services.monitor.followed import Finding, Followed
from services.monitor.profit import max_gain, profit_of, quote_of
from shared.events.base import Event
from shared.events.notices import NoticeRequested, TradeNotice, TradeNoticeKind
from shared.formats.numbers import show_span
from shared.formats.text import one_line
from shared.market.quotes import QUOTE_LAG
from shared.portfolio.valuation import Marks
from shared.trading.hours import trading_time_between

FAILED_LOOKS = 3  # In a row. One dropped request is not worth a notice.
OPTIONS_UNSEEN_FOR = timedelta(minutes=45)  # Of trading. A free feed has none just after the open.
_BARS = "/bars"


def bars_of(ticker: str) -> str:
    """Names a ticker's bars, as the ticker alone names its price."""
    return ticker + _BARS


def why_unseen(trade: Followed, marks: Marks, now: datetime) -> str | None:
    """A price ages only while its market trades."""
    if cause := trade.why_unpriced:
        return cause
    signal = trade.signal
    if (quote := marks.prices.get(signal.ticker)) is None:
        return marks.other_coins.get(signal.ticker) or marks.problem or f"{marks.source} has none"
    if quote.at and trading_time_between(signal.asset, quote.at, now) > QUOTE_LAG:
        return f"the last one is {show_span(now - quote.at)} old"
    return None


def is_gain_unseen(trade: Followed, marks: Marks) -> bool:
    """The underlying has a price, but the options lack the quotes that the gain rule needs."""
    has_options = any(leg.right for leg in trade.legs) and not trade.is_unfilled
    if not (has_options and quote_of(trade, marks) and max_gain(trade.legs)):
        return False
    return profit_of(trade, marks).share_of_max is None


def options_unseen(trade: Followed, since: datetime | None, now: datetime) -> Iterator[Finding]:
    if since and trading_time_between(trade.signal.asset, since, now) >= OPTIONS_UNSEEN_FOR:
        text = (
            f"An option has had no current bid and ask for {show_span(now - since)}. Until it has, "
            "watch this trade's gain yourself. The underlying's price is still checked."
        )
        yield Finding("blind", "blind:options", "has no option quotes", text)


def announce_blindness(
    unseen: Mapping[str, str],
    seen: Collection[str],
    held: Collection[str],
    trail: Sequence[Event],
    now: datetime,
) -> list[NoticeRequested]:
    """`unseen` has the cause for each price or `bars_of`. A notice's key lists all still unseen."""
    last = trail[-1].trade if trail and isinstance(trail[-1], NoticeRequested) else None
    told = set(last.key.split()) if last else set()
    blind = {each for each in told if each in held and each not in seen} | set(unseen)
    if blind == told:
        return []
    back = sorted(told.intersection(seen))
    lines = []
    if back:
        # With its bars still missing, nothing in between can be checked.
        is_checked = not any(bars_of(each) in blind for each in back)
        checked = " The bars in between are checked." if is_checked else ""
        lines.append(f"Prices are back for {_listed(back)}.{checked}")
    new = sorted(blind - told)
    if unpriced := [each for each in new if not each.endswith(_BARS)]:
        title = f"The monitor is blind to {_listed(new)}"
        lines.insert(0, f"No price for {unpriced[0]}: {unseen[unpriced[0]]}.")
        lines.append("Watch these trades' stops and targets yourself.")
    elif new:
        tickers = [each.removesuffix(_BARS) for each in new]
        title = f"The monitor is partly blind to {_listed(tickers)}"
        lines.insert(0, f"No minute bars for {tickers[0]}: {unseen[new[0]]}.")
        lines.append(
            "The price is still checked, but a stop or target that is touched between two checks "
            "is missed until the bars return."
        )
    elif back:
        title = f"The monitor can see {_listed(back)} again"
    else:
        title = f"The monitor no longer needs a price for {_listed(sorted(told - blind))}"
        lines.append("No trade in it is open.")
    if still := sorted(blind & told):
        lines.append(f"It is still blind to {_listed(still)}.")
    kind: TradeNoticeKind = "blind" if blind else "sighted"
    about = TradeNotice(kind=kind, key=" ".join(sorted(blind)))
    text = "\n".join(lines)
    return [
        NoticeRequested(at=now, topic="trade", title=title, text=text, ping=bool(new), trade=about)
    ]


def _listed(names: Sequence[str]) -> str:
    return one_line(", ".join(names).replace(_BARS, "'s bars"), 80)
