"""One card on two surfaces: Discord, and the desk in a real browser."""

from playwright.async_api import expect

from services.cli.wiring import Wiring
from tests.builders import a_signal, admitted, received, recommended
from tests.desk.test_browser import a_page
from tests.discord_publisher.builders import enabled, shows
from tests.support import eventually


async def test_a_card_answered_in_discord_closes_on_the_desk_and_the_reverse(
    real_bus, discord, card_of, make_settings, start
):
    spy, qqq = a_signal("SPY"), a_signal("QQQ")
    await real_bus.append(received(spy), admitted(spy), received(qqq), admitted(qqq))
    first = await card_of(recommended(spy))
    await real_bus.append(recommended(qqq))
    [second] = await eventually(lambda: discord.cards(qqq.id))
    wiring = Wiring(real_bus, make_settings(COMMITTEE_DESK_TOKEN="sesame", COMMITTEE_LISTEN=0))
    await start(wiring.run("desk"))

    async with a_page(viewport={"width": 390, "height": 844}) as page:
        await page.goto(f"http://{await wiring.desk_at}/login?token=sesame")
        await expect(page.locator("#link")).to_have_text("Live")
        await expect(page.locator(f"#card-{spy.id}")).to_be_visible()
        await page.evaluate("window.neverReloaded = true")

        assert await discord.click(first, "pass") == "Passed: SPY BEARISH."
        await expect(page.locator(f"#card-{spy.id}")).to_have_count(0)
        assert await page.evaluate("window.neverReloaded")
        assert any("Take" in label for label in enabled(second))

        await page.locator(f"#card-{qqq.id}").get_by_role("button", name="Take").click()
        await shows(second, "TAKEN · QQQ BEARISH")
        assert enabled(second) == []
        assert (await discord.click(second, "pass")).startswith("Already")
        await page.goto("about:blank")
