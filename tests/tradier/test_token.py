import subprocess
import sys
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest

from services.cli.doctor_checks.tradier import check_tradier
from shared.core.errors import UserError
from shared.market.expiries import Expiries
from shared.market.source import Market, NamedContract, NoData
from shared.market.tradier.market import TradierMarket
from tests.builders import NOW
from tests.fakes.tradier import TOKEN, milliseconds

APRIL = date(2026, 4, 17)


async def test_every_read_sends_only_market_data_gets(tradier, yahoo, market):
    seen_by_yahoo, answer = [], yahoo.data
    yahoo.data = lambda *request: seen_by_yahoo.append(request) or answer(*request)
    tradier.add("AMD", days=5)
    tradier.add_option("AMD", APRIL, "call", 100)

    for ticker in ("AMD", "../../accounts/1/orders", "AMD&symbol=X#"):
        for read in (
            market.quote(ticker, "stock", NOW),
            market.daily_bars(ticker, "stock", NOW),
            market.bars(ticker, "stock", "5m", NOW),
            market.chain(ticker, "stock", NOW, Expiries()),
            market.contract_quotes([NamedContract(ticker, ticker, "stock")], NOW),
        ):
            with suppress(NoData):
                await read

    routes = ("quotes", "history", "timesales", "options/expirations", "options/chains")
    sent = {request[:2] for request in tradier.requests}
    assert sent == {("GET", f"/v1/markets/{route}") for route in routes}
    assert seen_by_yahoo
    assert TOKEN not in str([seen_by_yahoo, tradier.requests])


def test_no_read_of_a_market_is_forgotten():
    reads = {name for name in vars(Market) if not name.startswith("_")}

    assert reads - set(vars(TradierMarket)) == {"unsupported", "left_out", "has_chains"}


@pytest.mark.parametrize(
    ("variables", "error"),
    [
        ({"TRADIER_TOKEN": ""}, "TRADIER_TOKEN must be set"),
        ({"TRADIER_TOKEN": f"Bearer {TOKEN}"}, "holds a space"),
        ({"TRADIER_API_URL": TOKEN}, "must be a URL"),
        ({"TRADIER_API_URL": "http://tradier.invalid"}, "must start with https://"),
        ({"TRADIER_API_URL": "http://127.0.0.1.invalid"}, "must start with https://"),
        ({"TRADIER_API_URL": "https://tradier.invalid/v1/accounts/1"}, "a host alone"),
        ({"TRADIER_API_URL": f"https://me:{TOKEN}@tradier.invalid"}, "a host alone"),
    ],
)
def test_a_bad_setting_is_refused_at_the_start(make_settings, variables, error):
    usual = {"COMMITTEE_MARKET_DATA": "Tradier", "TRADIER_TOKEN": TOKEN}

    with pytest.raises(UserError, match=error) as refusal:
        make_settings(**usual | variables).for_workers(read_prices=True)

    assert TOKEN not in str(refusal.value)


def test_settings_hide_the_token_and_only_readers_of_prices_need_it(make_settings):
    url = "https://tradier.invalid"
    given = make_settings(
        COMMITTEE_MARKET_DATA="tradier", TRADIER_TOKEN=TOKEN, TRADIER_API_URL=f"{url}/v1/"
    )
    without = make_settings(COMMITTEE_MARKET_DATA="tradier")

    assert (str(given.market_data), given.market_data.api_url) == ("tradier", url)
    assert TOKEN not in repr(given)
    assert without.for_workers(read_prices=False).market_data == "yahoo"


@pytest.mark.parametrize(
    ("case", "status", "text"),
    [
        ("live", "ok", "its quotes are real-time"),
        ("closed", "ok", "check while the market is open"),
        ("late", "warning", "its price of SPY is 15m old"),
        ("sandbox", "warning", "15 minutes late"),
        ("wrong", "failure", "Tradier refuses TRADIER_TOKEN"),
        ("missing", "failure", "TRADIER_TOKEN must be set"),
    ],
)
async def test_doctor_says_whether_quotes_are_real_time(
    tradier, yahoo, make_settings, clock, case, status, text
):
    yahoo.add("SPY")
    tradier.add("SPY", quote={"trade_date": milliseconds(NOW) - 900_000} if case == "late" else {})
    tradier.is_sandbox = case == "sandbox"
    clock.advance(hours=8 if case == "closed" else 0)
    token = {"wrong": f"{TOKEN}2", "missing": ""}.get(case, TOKEN)
    settings = make_settings(**tradier.env | {"TRADIER_TOKEN": token})

    finding, of_yahoo = await check_tradier(settings.market_data, clock)

    assert (finding.status, text in finding.text, of_yahoo.status) == (status, True, "ok")
    assert TOKEN not in str(finding)


def test_reading_from_tradier_loads_neither_yfinance_nor_pandas(tradier, monkeypatch):
    tradier.add("AMD")
    for name, value in tradier.env.items():
        monkeypatch.setenv(name, value)
    program = f"""
import asyncio, datetime, os, sys
from shared.config.settings import settings_from
from shared.market import open_market

now = datetime.datetime.fromisoformat("{NOW}")
market = open_market(settings_from(os.environ).market_data, lambda: now)
bars = asyncio.run(market.bars("AMD", "stock", "5m", now))
print(len(bars), {{"pandas", "yfinance", "QuantLib"}} & set(sys.modules))
"""
    root = Path(__file__).parents[2]

    printed = subprocess.check_output([sys.executable, "-c", program], cwd=root, timeout=60)

    assert printed.strip() == b"300 set()"
