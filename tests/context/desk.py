"""A trader's files and settings, with the context worker run over them."""

import json
import os
from datetime import date, timedelta

from services.context.regime.refresh import refresh
from services.context.sources import open_sources
from services.context.worker import run
from shared.events.contexts import ContextBuilt
from shared.market import open_market
from shared.trading.hours import session
from tests.builders import a_signal, admitted
from tests.support import QUICK, arrival, in_background, stored

HEADER = """\
| Ticker | Type | Strike | Exp | Qty | Avg Cost | Current | P/L |
|---|---|---|---|---|---|---|---|
"""
SPY_PUT = "| SPY | PUT | 580 | 03/20 | 2 | 3.45 | 4.20 | +$150 |\n"
NVDA_CALL = "| NVDA | CALL | 950 | 04/17 | 1 | 12.80 | 10.50 | -$230 |\n"


def session_state(*rows):
    return "## Active Positions\n\n" + HEADER + "".join(rows)


def trading_days(count, last=date(2026, 3, 9)):
    days = (last - timedelta(days=back) for back in range(2 * count + 10))
    return [day for day in days if session(day)][:count][::-1]


class Desk:
    def __init__(self, bus, make_settings, folder):
        self.bus, self.clock = bus, bus.clock
        self._make_settings, self._folder = make_settings, folder
        self.variables = {}
        self.market = None  # Whatever the settings name, unless a test puts one here.

    @property
    def settings(self):
        return self._make_settings(**self.variables)

    def use_upstream(self, fake, **variables):
        self.variables |= {"RAILWAY_API_URL": fake.url, **variables}

    def save_state(self, text, **age):
        self._save(self.settings.positions_file, text, age)

    def save_calendar(self, name, content, **age):
        text = content if isinstance(content, str) else json.dumps(content)
        self._save(self.settings.calendar_dir / name, text, age)

    def save_bars(self, ticker, closes, last=date(2026, 3, 9)):
        days = trading_days(len(closes), last)
        rows = [f"{day},{c},{c + 1},{c - 1},{c}\n" for day, c in zip(days, closes, strict=True)]
        path = self._folder / "bars" / f"{ticker}.csv"
        self._save(path, "Date,Open,High,Low,Close\n" + "".join(rows), {})
        self.variables["COMMITTEE_MARKET_DATA"] = path.parent

    def worker(self, **options):
        return run(self.bus, self.settings, self.source(), QUICK, **options)

    async def refresh(self):
        """The regime in force after one poll of the sources."""
        async with open_sources(self.settings, self.source(), self.clock) as sources:
            view = await refresh(self.bus, sources)
        return view.in_force(self.clock())

    async def context(self, ticker="SPY", **fields):
        """The context that the worker builds for one more admitted signal."""
        before = len(await stored(self.bus, ContextBuilt))
        await self.bus.append(admitted(a_signal(ticker, **fields), at=self.clock()))
        async with in_background(self.worker()):
            return (await arrival(self.bus, ContextBuilt, before + 1))[-1].context

    def source(self):
        return self.market or open_market(self.settings.market_data, self.clock)

    def _save(self, path, content, age):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        saved_at = (self.clock() - timedelta(**age)).timestamp()
        os.utime(path, (saved_at, saved_at))
