"""The real command, with its own worker and no model."""

import asyncio
import json
from datetime import date, timedelta

from shared.trading.hours import session
from tests.fakes.edgar import fake_edgar
from tests.processes import committee


async def test_with_no_model_the_moves_are_shown_and_an_unknown_ticker_is_refused(
    tmp_path, redis_url, namespace
):
    days = [day for n in range(150) if session(day := date(2025, 1, 2) + timedelta(days=n))]
    closes = {day: 100 if day <= date(2025, 1, 30) else 108 for day in days}
    rows = [f"{day},{close},{close},{close},{close},1" for day, close in closes.items()]
    (tmp_path / "ACME.csv").write_text("\n".join(["date,open,high,low,close,volume", *rows]))
    async with fake_edgar() as sec:
        sec.add("ACME").reports("2025-01-30 16:05")
        env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
        env |= {"COMMITTEE_MARKET_DATA": str(tmp_path)}

        def run(*words, **more):
            return asyncio.to_thread(committee, "earnings", *words, **env, **more)

        done = await run("acme", "--json", **sec.env)
        unknown, unnamed = await run("NONE", **sec.env), await run("ACME")

    [quarter] = json.loads(done.stdout)["quarters"]
    assert (done.returncode, quarter["move"]["pct"]) == (0, 8)
    assert json.loads(done.stdout)["completion"] is None
    assert "Set COMMITTEE_LLM" in done.stderr
    assert (tmp_path / "data/earnings/ACME/event.json").exists()
    assert (unknown.returncode, "lists no company" in unknown.stderr) == (1, True)
    assert (unnamed.returncode, "set SEC_USER_AGENT" in unnamed.stderr) == (1, True)
