"""A long in AMD at 100 with an ATR of 2, and the facts that tests vary around it."""

from datetime import timedelta

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from services.committee.statements.sheet import fact_sheet
from shared.config.rules import RiskRules, Rules
from shared.events.contexts import Book, Catalyst, Exposure, Position, Take, Technicals
from shared.views.regime import NEVER_MEASURED
from tests.builders import NOW, a_context, a_signal, built, known, unknown

YESTERDAYS_CLOSE = NOW - timedelta(hours=19)


def long(ticker="AMD", **fields):
    return a_signal(ticker, "BULLISH", **fields)


def short(ticker="AMD", **fields):
    return a_signal(ticker, "BEARISH", **fields)


def bars(atr=2, averages=(100, 100, 100), **fields):
    sma_20, sma_50, sma_200 = averages
    value = Technicals(close=100, atr_14=atr, sma_20=sma_20, sma_50=sma_50, sma_200=sma_200)
    return known(value, **fields)


UPTREND = bars(averages=(98, 95, 90))
DOWNTREND = bars(averages=(102, 105, 110))

_OFF = unknown("market data is off")
NO_PRICES = {"quote": _OFF, "technicals": _OFF}
NOTHING_SET_UP = NO_PRICES | {
    "regime": NEVER_MEASURED,
    "sector": _OFF,
    "ticker_events": _OFF,
    "macro_events": _OFF,
    "book": unknown("there is no positions file"),
    "exposure": None,
}


def due(days, event="Earnings", kind="earnings", impact=None):
    return Catalyst(date=NOW.date() + timedelta(days), event=event, type=kind, impact=impact)


def held(ticker, **fields):
    return Position(ticker=ticker, **{"type": "CALL", "quantity": 2} | fields)


def holding(*positions, **exposure):
    return {
        "book": known(Book(positions=positions)),
        "exposure": Exposure(**{"open_count": len(positions), "total_usd": 5000} | exposure),
    }


def took(ticker, direction="BEARISH", sector="Technology", **fields):
    usual = {"signal_id": f"sig_{ticker}", "taken_at": NOW - timedelta(minutes=30)}
    return Take(ticker=ticker, direction=direction, sector=sector, **usual | fields)


def analyse(signal=None, risk=None, **facts):
    rules = Rules(risk=RiskRules(**risk or {}))
    return prepare(
        built(signal or long(), a_context(**{"sector": known("Technology")} | facts)), rules, NOW
    )


def said(prepared):
    """The sentences that a model seat may cite, by id."""
    return {each.id: each.text for each in fact_sheet(prepared).for_card}


def recommend(signal=None, risk=None, **facts):
    return build_recommendation(analyse(signal, risk, **facts))


def strong(signal=None, **facts):
    """A recommendation that is a TAKE unless the test changes that."""
    return recommend(signal or long(score=85), **{"technicals": UPTREND} | facts)


def levels(made):
    return made.plan.entry, made.plan.stop, made.plan.targets


def call(made):
    return made.seats.pivot.action, made.seats.pivot.conviction


def texts(made):
    toro, ursa, risk, pivot = made.seats.toro, made.seats.ursa, made.seats.risk, made.seats.pivot
    plan = [risk.entry, risk.stop, risk.target, risk.size]
    return [toro.analysis, ursa.analysis, risk.analysis, pivot.synthesis, pivot.invalidation, *plan]
