"""Checks the model providers, the upstream API, the market data and SEC EDGAR."""

import asyncio

from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.cli.doctor_checks.tradier import check_tradier
from services.ingestor.upstream_lists import ACTIVE, first_listing, pages
from shared.config.external_services import TradierSettings
from shared.config.llm import HOW_TO_ADD, JOB_SEATS, LlmSettings
from shared.config.market_sources import market_source
from shared.config.rules import LlmRules
from shared.config.settings import Settings
from shared.core.clock import wall_clock
from shared.facts.quote import quote_fact
from shared.llm.key_check import look_up_model
from shared.llm.prices import find_price
from shared.market import open_market
from shared.market.edgar.client import Edgar
from shared.market.source import Market, NoData
from shared.net.upstream import NoSuchRoute, Upstream, UpstreamError


async def check_models(settings: Settings) -> list[Finding]:
    if (llm := settings.llm) is None:
        return [ok("model", f"Not set up: the rules fill every seat. {HOW_TO_ADD}")]
    models = sorted({*llm.models.values()})
    found = await asyncio.gather(*(_check_model(llm, settings.rules.llm, each) for each in models))
    return found + [
        ok("model", f"None for {seat.lower()}: set COMMITTEE_LLM_{seat} to use one")
        for seat in JOB_SEATS
        if seat not in llm.models
    ]


async def _check_model(llm: LlmSettings, rules: LlmRules, model: str) -> Finding:
    name, _, bare = model.partition(":")
    provider = llm.providers[name]
    key = provider.key_variable
    if provider.key is None:
        return failure("model", f"{model} has no key", f"Set {key}")
    status = await look_up_model(provider, bare)
    price = await asyncio.to_thread(find_price, rules, provider, model)
    counts = f"It counts {price.show()}"
    if status == 200:
        accepts = f"accepts {key}; its credit is unchecked" if provider.has_real_key else "answers"
        return ok("model", f"The provider of {model} {accepts}. {counts}")
    if status == 402:
        return failure("model", f"The account behind {key} has no credit", "Add credit")
    if status == 401:
        return failure("model", f"The provider refuses {key}", f"Make a new key, and set {key}")
    if status == 404:
        fix = f"Check the model's name and {name.upper()}_BASE_URL. Some servers list no models"
        return warning("model", f"The provider does not list {model}. {counts}", fix)
    fix = "Check the key's permissions and credit, and the provider's status page"
    return warning("model", f"The provider of {model} answered {status}. {counts}", fix)


async def check_upstream(settings: Settings) -> list[Finding]:
    if settings.upstream is None:
        return [ok("upstream", "Not set up: alerts come by webhook alone")]
    try:
        async with Upstream(settings.upstream) as api:
            listing = await first_listing(api)
            page = await anext(pages(api), None) if listing.route == ACTIVE else None
    except UpstreamError as error:
        cause = "It has neither list of signals" if isinstance(error, NoSuchRoute) else str(error)
        return [failure("upstream", cause, "Check RAILWAY_API_URL and RAILWAY_API_KEY")]
    if listing.route == ACTIVE and (listing.rows or listing.has_more) and not page:
        cause = f"{ACTIVE} lists only its newest signals and has no pages, so a burst may be missed"
        return [warning("upstream", cause, "Update the upstream API, or send alerts by webhook")]
    return [ok("upstream", f"{listing.route} answers")]


async def check_market(settings: Settings) -> list[Finding]:
    if settings.market_data == "off":
        return [ok("market data", "Off: cards have no quotes, and signals get no grades")]
    if isinstance(settings.market_data, TradierSettings):
        return await check_tradier(settings.market_data)
    market = open_market(settings.market_data, wall_clock)
    findings = await _check_quote(market, live=market_source(settings.market_data).is_remote)
    notes = [await market.left_out("SPY", "stock"), await market.left_out("VIX", "index")]
    fix = "Correct or delete them. Those over 300 trading days old affect no card"
    return findings + [warning("market data", note, fix) for note in notes if note]


async def _check_quote(market: Market, *, live: bool) -> list[Finding]:
    check, now = "market data", wall_clock()
    fix = "Check the network, or set COMMITTEE_MARKET_DATA to a folder of bars"
    fix = fix if live else "Keep current bars of SPY in the folder: the regime depends on them"
    try:
        quote = quote_fact(await market.quote("SPY", "stock", now), market.name, "stock", now)
    except NoData as error:
        return [(failure if live else warning)(check, f"No quote for SPY: {error}", fix)]
    if quote.status != "ok":
        return [warning(check, f"The quote for SPY is stale: {quote.note}", fix)]
    return [ok(check, f"SPY has a current quote, from {market.name}")]


async def check_filings(settings: Settings) -> list[Finding]:
    """EDGAR is otherwise first used in the middle of a job."""
    if settings.sec is None:
        return []
    async with Edgar(settings, wall_clock) as edgar:
        if edgar.is_off:
            return [ok("filings", "None are read while market data is off")]
        try:
            await edgar.cik("AAPL")
        except NoData as error:
            return [failure("filings", str(error), "Check SEC_USER_AGENT, and the network")]
    return [ok("filings", "The SEC accepts SEC_USER_AGENT")]
