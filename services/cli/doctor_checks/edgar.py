"""Checks access to SEC EDGAR, which is otherwise first used in the middle of a job."""

from services.cli.doctor_checks.finding import Finding, failure, ok
from shared.config.settings import Settings
from shared.core.clock import wall_clock
from shared.market.edgar.client import Edgar
from shared.market.source import NoData


async def check_filings(settings: Settings) -> list[Finding]:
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
