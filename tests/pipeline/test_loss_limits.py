"""A $5,340 loss, recorded with `committee fill`, through the workers that it affects."""

import pytest

from services.approvals import limit_notices
from services.approvals import worker as approvals
from services.briefing.worker import BriefingWorker
from services.cli.wiring import Wiring
from services.context.build_context import gather_context
from services.context.sources import Sources
from shared.api.fills import record_fill
from shared.api.journal import remove_fills
from shared.api.requests import Caller
from shared.events.decisions import DecisionMade
from shared.events.notices import NoticeRequested
from shared.market import open_market
from shared.render.recommendation_card import recommendation_card
from tests.approvals.cards import TRADER, click, priced
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.committee.builders import long, strong
from tests.portfolio.traders import a_fill, changed
from tests.support import arrival, drained, rewind, stored

DAILY = "ou lost $5,340 on Mar 10, past your daily limit of $3,000"


@pytest.fixture
def wiring(real_bus, make_settings, tmp_path):
    (data := tmp_path / "data").mkdir()
    (data / "rules.toml").write_text("risk.account_size = 100000")
    return Wiring(real_bus, make_settings(), open_market("off", real_bus.clock))


async def lose(bus):
    signal = a_signal("TSLA")
    await bus.append(received(signal), admitted(signal))
    await record_fill(bus, Caller(TRADER), signal.id, 20, 2.2, 3, shares=False)


async def violations(wiring):
    writer = BriefingWorker(wiring.bus, wiring.settings, wiring.briefing_sources())
    briefing, _ = await writer.brief_now()
    return next(each for each in briefing.sections if each.title == "Violations")


async def test_the_committee_stops_saying_take_and_the_card_says_why(real_bus, wiring):
    async def card():
        sources = Sources(wiring.settings, wiring.market, None)
        return strong(limits=(await gather_context(real_bus, sources, long())).limits)

    assert (await card()).action == "TAKE"

    await lose(real_bus)

    made = await card()
    assert made.action == "WATCHING"
    assert "you are past your daily loss limit" in made.seats.pivot.synthesis
    assert any(DAILY in line.text for line in recommendation_card(made, NOW).figures)


async def test_the_next_mornings_briefing_lists_it_once(real_bus, wiring, clock):
    await lose(real_bus)
    clock.advance(hours=19)

    assert (await violations(wiring)).lines == (f"Y{DAILY}",)
    assert (await violations(wiring)).gist == "none"


async def test_a_take_of_an_earlier_card_is_an_override(real_bus, wiring, start):
    await real_bus.append(recommended())
    await lose(real_bus)

    await real_bus.append(take := click(), priced(take, 100.0))
    await start(real_bus, approvals.worker(wiring.settings.rules, wiring.merged_book))

    [taken] = await arrival(real_bus, DecisionMade)
    assert (taken.card.action, taken.overrode) == ("TAKE", True)
    assert f"WARNING: y{DAILY}.\nThe Take is still recorded, as an override." in taken.reply
    assert any("overrode your daily" in line for line in (await violations(wiring)).lines)


async def test_the_trader_is_told_once_each_time_a_limit_is_passed(real_bus, wiring, start):
    await start(real_bus, limit_notices.worker(wiring.settings.rules, wiring.merged_book))
    await lose(real_bus)
    await real_bus.append(changed(a_fill("puts", "SPY260417P00602000", -5, 4.1)))
    await arrival(real_bus, NoticeRequested, 2)

    await rewind(real_bus)
    await drained(real_bus)
    await remove_fills(real_bus, Caller(TRADER), ["puts"])
    await drained(real_bus)

    assert [each.title for each in await stored(real_bus, NoticeRequested)] == [
        "Past your daily loss limit, Mar 10, 2026",
        "Past your limit on open risk",
        "Back within your limit on open risk",
    ]


async def test_another_limit_that_holds_is_no_all_clear_on_open_risk(real_bus, wiring, start):
    await start(real_bus, limit_notices.worker(wiring.settings.rules, wiring.merged_book))

    for name in "abc":
        await real_bus.append(changed(a_fill(name, "SPY260417P00602000", -5, 4.1)))
        await drained(real_bus)

    [notice] = await stored(real_bus, NoticeRequested)
    assert notice.text.startswith("Your open risk is $298,950, past your limit of $15,000")


async def test_the_briefing_sizes_short_puts_by_their_strike(real_bus, wiring):
    await real_bus.append(changed(a_fill("puts", "SPY260417P00602000", -5, 4.1)))

    assert (
        "SPY, with $301,000 at stake, is 301.0% of the account, over your limit of 5%"
        in (await violations(wiring)).lines
    )
