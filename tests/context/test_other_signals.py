"""A card says what other strategies signalled on its ticker that day."""

from datetime import timedelta

from msgspec.structs import replace

from services.committee.analysis.prepare import prepare
from services.committee.statements.sheet import fact_sheet
from services.context.other_signals import read_other_signals
from shared.config.rules import GateRules, Rules
from shared.events.verdicts import SignalRejected
from shared.llm.citations import listed
from shared.render.recommendation_card import recommendation_card
from shared.views.agreement import other_signals
from tests.builders import NOW, a_context, a_regime, a_signal, admitted, built, recommended

OWN = a_signal("SPY", "BULLISH", alert_type="custom", strategy="Pullback")


def verdict(strategy, direction="BULLISH", minutes_ago=30, gate=None, ticker="SPY", **fields):
    at = NOW - timedelta(minutes=minutes_ago)
    fields |= {"id": f"{strategy}{minutes_ago}", "alert_type": "custom", "fired_at": at}
    signal = a_signal(ticker, direction, strategy=strategy, **fields)
    if gate:
        return SignalRejected(at=at, regime=a_regime(), signal=signal, gate=gate, reason="")
    return replace(admitted(signal), at=at, day=at.date())


async def lines_after(bus, *verdicts):
    await bus.append(*verdicts)
    others = await read_other_signals(bus, OWN, GateRules(), NOW)
    made = recommended(OWN)
    made = replace(made, context=replace(made.context, other_signals=others))
    lines = recommendation_card(made, NOW).sections[-1].lines
    return [f"{each.label}: {each.text}" for each in lines if each.label.lower().endswith("agrees")]


async def test_a_card_names_who_agreed_who_disagreed_and_who_was_rejected(real_bus):
    assert await lines_after(
        real_bus,
        verdict("breakout", minutes_ago=60, timeframe="1h"),
        verdict("Breakout", minutes_ago=40, gate="duplicate"),
        verdict("fade", "BEARISH", minutes_ago=30),
        verdict("weak", minutes_ago=10, gate="score"),
    ) == [
        "Agrees: a long from breakout (1h), Tue Mar 10 10:00 ET",
        "Disagrees: a short from fade, Tue Mar 10 10:30 ET",
        "Agrees: a rejected long from weak, Tue Mar 10 10:50 ET (score gate)",
    ]


async def test_its_own_strategy_another_day_and_another_listing_are_left_out(real_bus):
    assert not await lines_after(
        real_bus,
        verdict("pullback", "BEARISH"),
        verdict("a", minutes_ago=24 * 60),
        verdict("b", minutes_ago=24 * 60, gate="score"),
        verdict("c", ticker="QQQ"),
        verdict("d", foreign_venue="LSE"),
        verdict("sample_alert"),
    )


async def test_many_that_agree_do_not_hide_one_that_disagrees(real_bus):
    agreeing = [verdict(f"s{n}", minutes_ago=50 - n) for n in range(9)]

    lines = await lines_after(real_bus, *agreeing, verdict("fade", "BEARISH", minutes_ago=5))

    assert len(lines) == 6
    assert lines[-1].startswith("Disagrees: a short from fade")


def test_the_models_get_the_other_strategys_name_as_data():
    others = other_signals(OWN, [verdict("fade", "BEARISH")])
    analysis = prepare(built(OWN, context=a_context(other_signals=others)), Rules(), NOW)

    sheet = listed(fact_sheet(analysis).for_model)

    assert '<data>Another strategy disagrees: a short from "fade", Tue' in sheet
