"""Checks that Tradier accepts the token, whether its quotes are real-time, and that Yahoo works."""

import asyncio
from datetime import timedelta

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from shared.config.external_services import TradierSettings
from shared.core.clock import Clock, wall_clock
from shared.core.errors import UserError
from shared.formats.numbers import show_span
from shared.market import open_market
from shared.market.deadlines import NoAnswer, ask
from shared.market.source import NoData
from shared.market.tradier.bars import TradierBars
from shared.market.tradier.client import TOKEN_REFUSED, TradierClient
from shared.market.tradier.quotes import TradierQuotes
from shared.trading.hours import is_open

CHECK = "market data"
REAL_TIME = timedelta(minutes=1)  # SPY trades many times a second.
YAHOO_SECONDS = 7


async def check_tradier(settings: TradierSettings, clock: Clock = wall_clock) -> list[Finding]:
    return [*await asyncio.gather(_check_quote(settings, clock), _check_yahoo(clock))]


async def _check_quote(settings: TradierSettings, clock: Clock) -> Finding:
    try:
        client = TradierClient(settings, clock)
        quotes = TradierQuotes(client, TradierBars(client, clock), clock)
        quote = await quotes.quote("SPY", "stock", now := clock())
    except UserError as error:
        return failure(CHECK, str(error), "Set it in .env. With compose, run doctor in context")
    except NoData as error:
        fix = "Check the network and TRADIER_API_URL"
        if str(error).startswith(TOKEN_REFUSED):
            fix = "Copy it again. A sandbox token needs TRADIER_API_URL=https://sandbox.tradier.com"
        return failure(CHECK, f"{error}, so prices would come from Yahoo", fix)
    accepts = "Tradier accepts TRADIER_TOKEN"
    if client.delay:
        text = f"{accepts}, but this is its sandbox: quotes are 15 minutes late, with no indices"
        return warning(CHECK, text, "Use a brokerage account's token, and unset TRADIER_API_URL")
    if not is_open(now):
        return ok(CHECK, f"{accepts}. Quotes should be real-time: check while the market is open")
    if now - quote.at > REAL_TIME:
        text = f"{accepts}, but its price of SPY is {show_span(now - quote.at)} old"
        return warning(CHECK, text, "Check this machine's clock, and your account's market data")
    return ok(CHECK, f"{accepts}, and its quotes are real-time")


async def _check_yahoo(clock: Clock) -> Finding:
    read = open_market("yahoo", clock).quote("SPY", "stock", clock())
    if isinstance(answer := await ask(read, None, YAHOO_SECONDS), NoAnswer):
        text = f"Calendars, sectors, dividends and futures need Yahoo: {answer.note}"
        return warning(CHECK, text, "Check the network")
    return ok(CHECK, "Yahoo answers, for what Tradier lacks")
