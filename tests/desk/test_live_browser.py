"""What the desk's scripts do as things change under an open page."""

import pytest
from playwright.async_api import expect

from shared.api import decisions, halt_switch
from shared.api.requests import Caller
from shared.events.decisions import DecisionMade
from shared.events.notices import NoticeRequested, TradeNotice
from shared.store.journal import read_journal
from tests.approvals.cards import TRADER
from tests.builders import a_signal, admitted, received, recommended
from tests.desk.test_browser import a_page
from tests.desk.visits import TOKEN
from tests.support import arrival, eventually

# Chromium's headless shell has no notification service, so this stands in for it.
NOTIFICATION_SERVICE = """
Object.defineProperty(Notification, "permission", { value: "granted" });
Notification.requestPermission = async () => "granted";
ServiceWorkerRegistration.prototype.showNotification = (title, { data }) => notified(title, data);
"""
QQQ = a_signal("QQQ", id="qqq")
STOP = TradeNotice(kind="stop", key="stop", trade_id="t1")


async def lose_the_answer(route):
    await route.fetch()
    await route.fulfill(body="Gateway timeout")


async def answer_only_navigation(route):
    is_navigation = route.request.is_navigation_request()
    await (route.continue_() if is_navigation else route.fulfill(body="Bad gateway"))


@pytest.mark.long
async def test_two_tabs_follow_the_desk_and_lose_no_text(real_bus, wiring, start, clock):
    await start(wiring.run("approvals"))
    desk, shown = f"http://{await wiring.desk_at}", []
    async with a_page(expected_status=401) as page:
        await page.context.expose_function("notified", lambda *words: shown.append(words))
        await page.context.add_init_script(NOTIFICATION_SERVICE)
        await page.goto(f"{desk}/login?token={TOKEN}")
        await page.get_by_role("button", name="Turn on notifications").click()
        await expect(page.locator("#notifications")).to_contain_text("Notifications are on")
        other = await page.context.new_page()
        await other.goto(f"{desk}/setup")

        reason, take = (page.locator(f"#answer-sig_SPY {x}") for x in ("[name=reason]", ".take"))
        await reason.fill("Clean break")
        await real_bus.append(received(QQQ), admitted(QQQ), recommended(QQQ))
        await page.locator("#answer-qqq [name=reason]").fill("Wait for CPI")
        await page.locator("#answer-qqq .watch").click()
        await expect(page.locator("#answer")).to_contain_text("You will be reminded")
        await expect(reason).to_have_value("Clean break")
        await expect(page.locator("#answer-qqq [name=reason]")).to_have_value("")

        await halt_switch.halt(real_bus, Caller(TRADER))
        await expect(take).to_be_disabled()
        await halt_switch.resume(real_bus, Caller(TRADER))
        await expect(take).to_be_enabled()
        await expect(other.locator("#halted")).to_have_count(0)

        await take.focus()
        await real_bus.append(recommended(revision=2))
        await expect(page.locator("#card-sig_SPY")).to_be_focused()
        await page.keyboard.press("Enter")

        clock.advance(hours=2)
        await expect(other.locator("#reminder-qqq")).to_contain_text("Still watching QQQ")
        await real_bus.append(
            NoticeRequested(at=clock(), topic="trade", title="vix_spike", text="", trade=STOP)
        )
        await eventually(lambda: len(shown) >= 4)

        await decisions.decide(real_bus, Caller(TRADER), "sig_SPY", "PASS", None, 2)
        await expect(page.locator("#drafts")).to_contain_text("Clean break")
        made = await arrival(real_bus, DecisionMade)
        assert [each.request.decision for each in made] == ["WATCHING", "PASS"]

        await page.route("**/fills", lose_the_answer, times=1)
        await page.goto(f"{desk}/trades")
        for name, text in {"symbol1": "QQQ", "quantity1": "2", "price1": "500"}.items():
            await page.locator(f"#fill-form [name={name}]").fill(text)
        await page.keyboard.press("Enter")
        await page.wait_for_url("**/fills")
        await page.goto(f"{desk}/trades")
        await page.locator("#fill-form [name=price1]").press("Enter")
        await page.wait_for_url("**/trades/*")
        assert [len(trade.fills) for trade in (await read_journal(real_bus)).trades] == [1]

        await page.route("**/status", answer_only_navigation)
        await page.goto(f"{desk}/status")
        await expect(page.get_by_role("alert")).to_contain_text("The desk is not answering")
        await expect(page.locator("#tier")).to_be_hidden()

        await page.goto(f"{desk}/research")
        await page.get_by_label("Your question").fill("Is NVDA cheap?")
        await other.get_by_role("button", name="Sign out").click()
        await page.get_by_label("Token").fill(TOKEN)
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Your question")).to_have_value("Is NVDA cheap?")
        assert shown[1:] == [
            ("New card: QQQ BEARISH", "/signals/qqq"),
            (f"Still watching {QQQ.named_idea}?", "/signals/qqq"),
            ("VIX spike", "/trades/t1"),
        ]
