"""Builders that hide whatever a test does not care about."""

from datetime import UTC, date, datetime, timedelta

from shared.events.alerts import Signal, SignalReceived
from shared.events.contexts import Book, Context, ContextBuilt, Exposure, Fact, Technicals
from shared.events.options import Contract
from shared.events.recommendations import (
    AgentOutputs,
    Case,
    Plan,
    RecommendationMade,
    RiskAssessment,
    Synthesis,
)
from shared.events.regime import Regime, RegimeObserved
from shared.events.verdicts import SignalAdmitted

NOW = datetime(2026, 3, 10, 15, 0, tzinfo=UTC)  # A Tuesday, 11:00 in New York.
APRIL = date(2026, 4, 17)  # The monthly expiry, 38 days on.


def a_signal(ticker="SPY", direction="BEARISH", **fields):
    usual = {"id": f"sig_{ticker}", "alert_type": "cta_scanner", "score": 75, "fired_at": NOW}
    return Signal(ticker=ticker, direction=direction, **usual | fields)


def a_regime(bias="NEUTRAL", defcon="GREEN", **fields):
    usual = {"bias_source": "upstream", "defcon_source": "upstream", "status": "ok", "at": NOW}
    return Regime(bias=bias, defcon=defcon, **usual | fields)


def known(value, **fields):
    return Fact(value=value, **{"source": "test", "status": "ok", "at": NOW} | fields)


def unknown(note="the source is down"):
    return Fact(source="test", status="unavailable", note=note)


def a_contract(right, strike, bid, ask, **fields):
    usual = {"expiry": APRIL, "open_interest": 1500, "iv": 0.25}
    return Contract(right=right, strike=strike, bid=bid, ask=ask, **usual | fields)


def a_context(**fields):
    usual = {
        "regime": a_regime(vix=16.0),
        "breakers": known(()),
        "ticker_events": known(()),
        "macro_events": known(()),
        "book": known(Book()),
        "exposure": Exposure(),
        "sector": known("S&P 500 ETF"),
        "quote": known(100.0),
        "technicals": known(Technicals(close=100, atr_14=2, sma_20=100, sma_50=100, sma_200=100)),
    }
    return Context(**usual | fields)


def received(signal=None, at=NOW):
    return SignalReceived(at=at, signal=signal or a_signal())


def observed(bias="NEUTRAL", defcon="GREEN", at=NOW):
    return RegimeObserved(at=at, measured=a_regime(bias, defcon), in_force=(bias, defcon))


def admitted(signal=None, at=NOW):
    return SignalAdmitted(
        at=at,
        signal=signal or a_signal(),
        regime=a_regime(),
        day=at.date(),
        expires_at=at + timedelta(hours=4),
    )


def built(signal=None, context=None, at=NOW):
    return ContextBuilt(
        at=at,
        signal=signal or a_signal(),
        context=context or a_context(),
        expires_at=at + timedelta(hours=4),
    )


def recommended(signal=None, action="TAKE", at=NOW, **fields):
    usual = {
        "context": a_context(),
        "expires_at": at + timedelta(hours=4),
        "seats": AgentOutputs(
            toro=Case(agent="TORO", analysis="Little favours a rise.", conviction="LOW"),
            ursa=Case(agent="URSA", analysis="The trend is down.", conviction="HIGH"),
            risk=RiskAssessment(
                analysis="The book is flat.",
                entry="100.00",
                stop="103.00",
                target="94.00",
                size="Risk $250",
            ),
            pivot=Synthesis(
                synthesis="The bears have it.",
                conviction="MEDIUM",
                action=action,
                invalidation="A trade above 103.00.",
            ),
        ),
        "plan": Plan(
            entry=100.0,
            stop=103.0,
            targets=(94.0,),
            entry_source="quote",
            stop_source="atr",
            target_source="atr",
        ),
    }
    return RecommendationMade(at=at, signal=signal or a_signal(), **usual | fields)
