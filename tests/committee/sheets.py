"""Five fact sheets, and the model-labelled sentences about them that measure the fact check."""

import json
from datetime import date, timedelta
from functools import cache
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from services.committee.model_seats.fact_sheet import fact_sheet
from shared.events.charts import Benchmark, Chart, Gap, Level, Strength, Swing, YearRange
from shared.events.contexts import Bet, Technicals
from shared.events.options import Contract, OptionIdea, Structure
from shared.events.regime import Reading
from shared.llm.fact_check import unverified
from shared.portfolio.bets import bets_in
from tests.builders import NOW, a_regime, known, unknown
from tests.committee.builders import analyse, due, held, holding, long, short, took

CASES = Path(__file__).parents[1] / "cases"
MACRO = known(
    (due(2, "CPI", "economic", "high"), due(8, "FOMC decision", "economic", "high")),
    source="calendar",
)


def a_sheet(signal=None, lines=(), with_positions=False, structure=None, **facts):
    prepared = analyse(signal, {"account_size": 25_000}, **facts)
    # The labelled sentences are about sheets with these lines on options, and no public concern.
    options = OptionIdea(lines=lines, structure=structure) if lines else None
    prepared = prepared._replace(options=options, public_concerns=[])
    return fact_sheet(prepared, with_positions=with_positions)


def a_chart(close, atr, **fields):
    """A full chart, with three levels on each side."""
    at = NOW - timedelta(days=20)

    def away(atrs):
        return round(close + atrs * atr, 4 if close < 2 else 2)

    usual = {
        "timeframe": "1d",
        "rsi": 56.3,
        "relative_volume": 1.37,
        "volume_bars": 20,
        "swing_high": Swing(price=away(0.83), at=at),
        "swing_low": Swing(price=away(-1.19), at=at),
        "resistance": tuple(Level(price=away(n), at=at, touches=2) for n in (0.83, 2.21, 3.67)),
        "support": tuple(Level(price=away(-n), at=at) for n in (1.19, 2.53, 4.11)),
        "year_range": YearRange(high=away(5.3), low=away(-9.7)),
        "gap": Gap(on=NOW.date(), open=away(0.31), previous_close=close),
    }
    return Chart(close=close, atr=atr, **usual | fields)


STRENGTH = Strength(
    sessions=20,
    change=0.0734,
    market=Benchmark(ticker="SPY", change=-0.0126),
    sector=Benchmark(ticker="XLF", change=0.0281),
)


def _market(quote, close, atr, averages, vix=22.4, bias="URSA_MINOR"):
    sma_20, sma_50, sma_200 = averages
    bars = Technicals(close=close, atr_14=atr, sma_20=sma_20, sma_50=sma_50, sma_200=sma_200)
    return {
        "quote": known(quote, source="yahoo"),
        "technicals": known(bars, source="yahoo", at=NOW - timedelta(hours=19)),
        "chart": known(a_chart(close, atr), source="yahoo", at=NOW - timedelta(hours=19)),
        "regime": a_regime(bias, "YELLOW", vix=vix),
        "readings": (Reading(source="upstream", status="ok", at=NOW, bias=bias, vix=vix),),
        "macro_events": MACRO,
    }


def _etf(with_positions):
    put = held("QQQ", type="PUT", strike="520", expires_on=date(2026, 3, 20), avg_cost=6.35)
    call = held("NVDA", strike="190", quantity=1, expires_on=date(2026, 4, 17), avg_cost=11.8)
    return a_sheet(
        short("SPY", score=78, price=612.4, timeframe="15m", fired_at=NOW - timedelta(minutes=4)),
        (
            "Buy the Apr 17 610/605 put spread (38 days): $2.15 debit at the ask",
            "Max loss $215, max gain $285, break-even 607.85",
            "IV 19.6% against 14.2% realised; expected move ±$31.20; open interest 8,412",
        ),
        with_positions,
        Structure(
            long=Contract(right="put", expiry=date(2026, 4, 17), strike=610),
            short=Contract(right="put", expiry=date(2026, 4, 17), strike=605),
            debit=2.15,
            max_loss_usd=215,
            max_gain_usd=285,
            break_even=607.85,
            bid_ask_pct=2,
            open_interest=8412,
        ),
        takes=(took("IWM"),),
        bets=(
            Bet(ticker="QQQ", direction="BEARISH", text="2 puts", at_stake_usd=1270),
            Bet(ticker="NVDA", direction="BULLISH", text="1 call", at_stake_usd=1180),
            replace(bets_in((), [took("IWM")], {})[0], at_stake_usd=730, is_unsized=False),
        ),
        **_market(611.87, 615.23, 6.84, (618.72, 604.31, 571.96)),
        **holding(put, call, total_usd=3180),
    )


@cache
def sheets():
    return {
        "etf": _etf(with_positions=False),
        "etf_book": _etf(with_positions=True),
        "stock": a_sheet(
            long("SOFI", score=84, price=14.32, stop=13.65, targets=(15.6, 16.45), timeframe="1h"),
            with_positions=True,
            sector=known("Financial Services"),
            strength=known(STRENGTH, source="yahoo", at=NOW - timedelta(hours=19)),
            ticker_events=known((due(13),)),
            **_market(14.36, 14.11, 0.58, (13.87, 14.74, 12.29), 17.3, "TORO_MINOR"),
            **holding(held("HOOD", strike="45", avg_cost=2.7), total_usd=540),
        ),
        "forex": a_sheet(
            long("EURUSD", asset="forex", score=71, price=1.0842, timeframe="4h"),
            **_market(1.0847, 1.0829, 0.0062, (1.0791, 1.0876, 1.0655)),
        ),
        "crypto": a_sheet(
            short("BTCUSD", asset="crypto", score=None, confidence=0.82, price=67412.5),
            with_positions=True,
            book=unknown("there is no positions file"),
            exposure=None,
            **_market(67288.0, 68950.0, 2140.0, (69874.0, 72315.0, 61480.0)),
        ),
    }


class Score(NamedTuple):
    wrong: int
    missed: list[str]
    right: int
    flagged: list[str]


def score(name):
    """A wrong sentence counts as caught only if the planted figure itself is flagged."""
    cases = [json.loads(line) for line in (CASES / name).read_text("utf-8").splitlines()]
    missed, flagged = [], []
    for case in cases:
        found, planted = unverified(case["text"], sheets()[case["sheet"]].known), case["planted"]
        if planted is None and found:
            flagged.append(f"{case['text']} {found}")
        elif planted and not any(planted in each or each in planted for each in found):
            missed.append(f"{case['text']} [{planted}]")
    wrong = sum(case["planted"] is not None for case in cases)
    return Score(wrong, missed, len(cases) - wrong, flagged)
