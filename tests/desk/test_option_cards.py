"""The table of option choices, and a Take that names one."""

import re

import pytest
from playwright.async_api import expect

from services.approvals.worker import worker as approvals
from shared.config.rules import Rules
from shared.events.decisions import DecisionMade
from shared.events.lookups import PayoffDrawn
from shared.store.images import Images
from shared.store.journal import read_journal
from tests.builders import NOW, admitted, received
from tests.desk.pictures import SCREENSHOT
from tests.desk.test_browser import a_page, fits
from tests.desk.visits import BEARER, TOKEN, text_of
from tests.option_cards import CALL, CREDIT, SPREAD, an_idea, option_card
from tests.support import arrival

CARD = option_card()


@pytest.fixture
async def history(real_bus, start):
    await start(real_bus, approvals(Rules()))
    return [received(CARD.signal), admitted(CARD.signal), CARD]


async def test_the_api_takes_a_choice_and_refuses_a_bad_one(visitor):
    async def take(choice):
        body = {"decision": "take", "choice": choice}
        response = await visitor.post("/api/signals/sig_SPY/decision", json=body, headers=BEARER)
        return response.status, await response.json()

    (bad, refusal), (good, answer) = await take("best"), await take(2)

    assert (bad, "from 1 to 3" in refusal["error"]) == (422, True)
    assert (good, answer["choice"], answer["recheck"]["option"]["limit"]) == (200, 2, 2.0)


@pytest.mark.parametrize(("choice", "cash_usd"), [("1", -170), ("2", -200), ("3", 180)])
async def test_the_fill_form_holds_the_taken_order(real_bus, post, visitor, choice, cash_usd):
    await post("/signals/sig_SPY/decision", decision="take", choice=choice)
    await arrival(real_bus, DecisionMade)
    html = await text_of(visitor, "/signals/sig_SPY")
    form = html.partition('id="fill-form"')[2].partition("</form>")[0]
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    fields |= dict(re.findall(r'<select name="(\w+)">.*?value="(\w+)" selected', form))

    await post("/fills", **fields)

    journal = await read_journal(real_bus)
    [trade] = journal.trades
    assert (journal.cash_usd, trade.signal_id, trade.direction) == (cash_usd, "sig_SPY", "BULLISH")


async def test_a_pass_ignores_the_selected_choice(real_bus, post):
    await post("/signals/sig_SPY/decision", decision="pass", choice="2")

    [made] = await arrival(real_bus, DecisionMade)
    assert (made.request.decision, made.choice) == ("PASS", None)


@pytest.mark.long
async def test_a_choice_made_by_keyboard_on_a_phone_survives_a_live_update(real_bus, wiring):
    async with a_page(viewport={"width": 390, "height": 800}) as page:
        await page.goto(f"http://{await wiring.desk_at}/login?token={TOKEN}")
        await page.get_by_role("radio", name="600/602").focus()
        for key in ("ArrowRight", "ArrowRight", "Enter"):
            await page.keyboard.press(key)
        image = Images(wiring.settings.data_dir).save(SCREENSHOT)
        await real_bus.append(
            PayoffDrawn(at=NOW, signal_id="sig_SPY", image=image, revision=1, choice=1)
        )
        await expect(page.get_by_alt_text("profit against the price")).to_be_visible()
        await expect(page.get_by_role("row", name="At target")).to_contain_text("+$120+$150+$80")
        await page.get_by_text("Compare Greeks").press("Enter")
        await expect(page.get_by_role("row", name="Delta")).to_contain_text("+24+12+24")
        assert await fits(page)

        await page.get_by_role("button", name="Take").press("Enter")

        await expect(page.locator("main")).to_contain_text("Choice 3: SELL 2 SPY Mar 20 600/598")


@pytest.mark.long
async def test_a_selection_follows_its_order_and_is_never_swapped(real_bus, wiring):
    async with a_page() as page:
        await page.goto(f"http://{await wiring.desk_at}/login?token={TOKEN}")
        selected, take = page.locator("[name=choice]:checked"), page.locator("[value=take]")
        await page.locator("[name=choice][value='3']").check()
        await page.reload()
        await expect(selected).to_have_value("3")

        await real_bus.append(option_card(idea=an_idea(SPREAD, CREDIT, CALL), revision=2))
        await expect(selected).to_have_value("2")

        await real_bus.append(option_card(idea=an_idea(SPREAD, CALL), revision=3))
        await expect(page.get_by_text("The order that you selected has changed")).to_be_visible()
        await take.click()
        await expect(page.locator("[name=choice]").first).to_be_focused()
        await page.keyboard.press("ArrowRight")
        await take.click()

        [made] = await arrival(real_bus, DecisionMade)
        assert made.structure == CALL.structure
