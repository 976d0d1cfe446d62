"""Open cards in Discord follow the halt switch."""

from shared.events.control import DeskHalted
from tests.approvals.cards import TRADER, click
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import enabled, shows
from tests.support import drained, eventually


async def test_a_halt_disables_take_with_the_reason_until_the_desk_resumes(
    real_bus, discord, card_of
):
    before = await card_of()
    await discord.command("halt")
    await real_bus.append(recommended(a_signal("QQQ")))
    [during] = await eventually(lambda: discord.cards("sig_QQQ"))

    await eventually(lambda: len(enabled(before)) == len(enabled(during)) == 2)
    assert enabled(before) == ["Pass SPY short", "Watching SPY short"]
    assert "until the desk is resumed" in during["embeds"][0]["description"]
    assert "until the desk is resumed" in str(await discord.full_card(before))

    await discord.click(during, "pass")
    await discord.command("resume")

    await eventually(lambda: len(enabled(before)) == 4)
    await drained(real_bus)
    assert enabled(during) == []
    assert "Halted" not in str([before, during])


async def test_a_halt_does_not_reopen_a_card_that_is_answered_at_the_same_time(real_bus, card_of):
    card = await card_of()

    await real_bus.append(DeskHalted(at=NOW, by=TRADER), click("PASS"))

    await shows(card, "PASSED")
    await drained(real_bus)
    assert ("PASSED" in card["content"], enabled(card)) == (True, [])
