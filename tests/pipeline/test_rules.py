"""A change of the rules, through running workers."""


from services.cli.wiring import Wiring
from shared.api.rules import read_rules, save_rules
from shared.events.base import Requester
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted
from tests.builders import a_signal, received
from tests.support import arrival, drained, rewind, stored


async def test_a_signal_keeps_the_rules_of_its_verdict(real_bus, make_settings, start, tmp_path):
    (tmp_path / "data").mkdir()
    wiring = Wiring(real_bus, make_settings())

    async def save(size):
        source, by = wiring.settings.rules_source, Requester(surface="desk", user_id="trader")
        based_on = (await read_rules(real_bus, source)).id
        text = f"risk.account_size = {size}"
        return (await save_rules(real_bus, source, text, based_on=based_on, by=by)).id

    async def admit(ticker, count):
        idea = {"direction": "BULLISH", "price": 100.0, "stop": 98.0, "targets": (106.0,)}
        await real_bus.append(received(a_signal(ticker, **idea)))
        await arrival(real_bus, SignalAdmitted, count)

    await start(wiring.run("gatekeeper"))
    first = await save(100_000)
    await admit("AMD", 1)
    second = await save(50_000)
    await admit("IBM", 2)
    await start(wiring.run("context"))
    await start(wiring.run("committee"))
    await arrival(real_bus, RecommendationMade, 2)

    made = sorted(await stored(real_bus, RecommendationMade), key=lambda each: each.signal.ticker)
    assert [each.context.rules_id for each in made] == [first, second]
    assert made[0].plan.shares == 2 * made[1].plan.shares

    await rewind(real_bus)
    await drained(real_bus)
    assert [each.rules_id for each in await stored(real_bus, SignalAdmitted)] == [first, second]
