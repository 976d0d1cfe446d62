"""What a backtest's models are sent, at the wire."""

import asyncio
import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from services.committee.worker import run
from shared.events.contexts import Catalyst, Technicals
from shared.events.recommendations import RecommendationMade
from shared.llm.client import Models
from tests.builders import NOW, a_context, a_regime, a_signal, built, known
from tests.committee.scripts import argues, point, says, seat_of
from tests.fakes.models import REFUSAL, fake_models
from tests.processes import committee_json, log_lines
from tests.replay.past import made_up_past
from tests.support import QUICK, arrival

RELATIVE = argues(point("The stop is close. Support is at 91.37.", "stop"))


def a_setup(ticker, scale, vix, days_old, words):
    """One setup, under a name, a price level, dates and texts of its own."""
    at = NOW - timedelta(days=days_old)
    levels = {"price": 100 * scale, "stop": 97 * scale, "targets": (106 * scale,)}
    signal = a_signal(
        ticker, "BULLISH", strategy=words, declared=words, metadata={words: 4 * scale}, **levels
    )
    averages = {"sma_20": 98 * scale, "sma_50": 95 * scale, "sma_200": 90 * scale}
    tomorrow = NOW.date() + timedelta(days=1)
    context = a_context(
        regime=a_regime(vix=vix, at=at, warnings=(words,)),
        sector=known(words),
        quote=known(100.0 * scale, source=words),
        technicals=known(Technicals(close=100 * scale, atr_14=2 * scale, **averages), at=at),
        ticker_events=known((Catalyst(date=tomorrow, event=words, type="earnings"),)),
        macro_events=known((Catalyst(date=tomorrow, event=words, type=words, impact="high"),)),
    )
    return built(signal, context)


@pytest.mark.parametrize("script", [{}, {"URSA": REFUSAL, "RISK": REFUSAL}])
async def test_one_setup_reads_the_same_whatever_its_ticker_prices_and_texts(
    real_bus, make_settings, start, script
):
    async with fake_models(says(TORO=RELATIVE, **script)) as server:
        settings = make_settings(**server.env, COMMITTEE_LLM="openai:small")
        async with Models(settings):
            await start(run(real_bus, replace(settings, anonymous_prompts=True), QUICK))
        sent = []
        for count, setup in enumerate(
            [a_setup("NVDA", 8, 31.4, 1, "Blackwell"), a_setup("GME", 2, 82.7, 4, "Squeeze")], 1
        ):
            await real_bus.append(setup)
            *_, made = await arrival(real_bus, RecommendationMade, count)
            sent.append(sorted(json.dumps(asked.body) for asked in server.requests))
            server.requests.clear()

    assert sent[0] == sent[1]
    assert len(sent[0]) == 4
    assert "no bolder than WATCHING" in "".join(sent[0])
    assert "194.00" in made.seats.toro.analysis
    assert made.seats.toro.analysis.endswith("(Opinion: The stop is close.)")
    assert (made.signal.ticker, made.plan.stop, made.seats.risk.stop[:3]) == ("GME", 194, "194")


async def test_a_backtest_sends_no_ticker_date_or_price(tmp_path):
    past = made_up_past(days=8, a_day=1, tickers=2)
    for alert in past.alerts:
        alert |= {"score": 90, "strategy": f"{alert['ticker']} in 2021", "note": alert["timenow"]}
    file, bars = past.save(tmp_path)

    async with fake_models(says(TORO=REFUSAL)) as server:
        env = server.env | {"COMMITTEE_LLM": "openai:small", "COMMITTEE_MARKET_DATA": str(bars)}
        command = "backtest", file, "--out", tmp_path / "out", "--models"
        await asyncio.to_thread(committee_json, *command, **env)

    cards = log_lines(tmp_path / "out", "committee")
    assert sum(seat_of(asked) == "PIVOT" for asked in server.requests) == len(cards) > 3
    assert {card["entry"] for card in cards} <= {alert["price"] for alert in past.alerts}
    sent = "\n".join(asked.user for asked in server.requests)
    assert not re.findall(r"ZA[AB]|SPY|2021|\b(?:Mar|Apr|Mon|Tue|Wed|Thu|Fri)|\d:\d\d|\$", sent)
    assert not re.findall(r"\d+\.\d\d(?![%R\d])", sent)  # Only a price has cents.
