"""What the desk's scripts do as things change under an open page."""

import pytest
from playwright.async_api import expect

from shared.api import decisions, halt_switch
from shared.api.requests import Caller
from shared.events.decisions import DecisionMade
from shared.events.notices import NoticeRequested, TradeNotice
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
            NoticeRequested(at=clock(), topic="trade", title="AMD stopped", text="", trade=STOP)
        )
        await eventually(lambda: len(shown) >= 4)

        await decisions.decide(real_bus, Caller(TRADER), "sig_SPY", "PASS", None, 2)
        await expect(page.locator("#drafts")).to_contain_text("Clean break")
        made = await arrival(real_bus, DecisionMade)
        assert [each.request.decision for each in made] == ["WATCHING", "PASS"]

        await page.goto(f"{desk}/research")
        await page.get_by_label("Your question").fill("Is NVDA cheap?")
        await other.get_by_role("button", name="Sign out").click()
        await page.get_by_label("Token").fill(TOKEN)
        await page.keyboard.press("Enter")
        await expect(page.get_by_label("Your question")).to_have_value("Is NVDA cheap?")
        assert shown[1:] == [
            ("New card: QQQ BEARISH", "/signals/qqq"),
            (f"Still watching {QQQ.named_idea}?", "/signals/qqq"),
            ("AMD stopped", "/trades/t1"),
        ]
