"""The desk in a real browser, in front of a real `committee up`."""

import asyncio
import os
import re
import shutil
from contextlib import asynccontextmanager

import pytest
from playwright.async_api import async_playwright, expect

from tests.desk.pictures import SCREENSHOT
from tests.processes import Running, committee, log_lines, post
from tests.support import eventually

NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "chrome")  # Lightest first.
BROWSER = next(filter(None, map(shutil.which, NAMES)), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = '<script>window.ran = true</script><img src=x onerror="window.ran = true">'
IDEA = {"direction": "LONG", "price": 100, "stop": 98, "target": 105}

expect.set_options(timeout=30_000)


@asynccontextmanager
async def a_page(expected_status=None, **options):
    """Fails the test if the browser's console reports an error, other than that status."""
    if BROWSER is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install Chromium to test the desk")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)
        page, errors = await (await browser.new_context(**options)).new_page(), []
        page.on("console", lambda message: message.type == "error" and errors.append(message.text))
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        await browser.close()
        assert [each for each in errors if f"status of {expected_status} " not in str(each)] == []


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.long
@pytest.mark.timeout(240)
@pytest.mark.parametrize(("width", "scheme"), [(1366, "light"), (375, "dark")])
async def test_a_day_at_the_desk(tmp_path, width, scheme):
    async with a_page(viewport={"width": width, "height": 800}, color_scheme=scheme) as page:
        with Running("up", COMMITTEE_LISTEN="0") as up:
            await up.says("curl ")
            webhook = re.search(r"Webhook +(\S+)", up.output)[1]
            await page.goto(re.search(r"Desk +(\S+)", up.output)[1])
            assert "token" not in page.url

            await page.get_by_role("link", name="Set up your first alert").click()
            await expect(page.locator("#url")).to_have_text(webhook)
            await page.get_by_role("button", name="Read it").click()
            await expect(page.locator("#reading")).to_contain_text("NVDA")
            assert await fits(page)

            await page.get_by_role("navigation").get_by_role("link", name="Today").click()
            await expect(page.locator("#link")).to_have_text("Live")
            await page.evaluate("window.neverReloaded = true")
            await post(webhook, IDEA | {"id": "one", "ticker": "AMD", "strategy": MARKUP})
            reason = page.get_by_label("Your reason for AMD")
            await reason.fill("Clean break")
            await reason.press("Enter")  # Which must not be a Take.
            whale = {"id": "w", "signal": "WHALE", "ticker": "XLF", "lean": "BEARISH"}
            await post(webhook, whale | {"price": 51.2, "description": MARKUP})
            await expect(page.locator("#prompt-w")).to_contain_text(MARKUP)
            await expect(reason).to_be_focused()
            await expect(page.locator("#card-one .countdown")).to_have_text(
                re.compile("3:5.:.. left")
            )
            assert await page.evaluate("window.neverReloaded && !window.ran")
            assert await fits(page)

            await page.locator("#object-one summary").press("Enter")
            await page.keyboard.press("Tab")
            await page.keyboard.type(f"CPI is due {MARKUP}")
            assert await fits(page)
            await page.keyboard.press("Tab")
            await page.keyboard.press("Enter")
            await expect(page.locator("#revision-one")).to_contain_text(f"CPI is due {MARKUP}")
            await expect(page.locator("#object-one")).to_contain_text("2 left")
            await expect(reason).to_have_value("Clean break")  # The new page restores the draft.
            await reason.focus()
            await asyncio.to_thread(committee, "reevaluate", "one", "And the Fed")
            await expect(page.locator("#revision-one")).to_contain_text("Revision 3")
            await expect(reason).to_have_value("Clean break")
            assert await page.evaluate("!window.ran")

            await expect(page.locator("body.moving")).to_have_count(0)
            await page.keyboard.press("Tab")
            await page.keyboard.press("Enter")
            await expect(page.locator("#answer")).to_contain_text("Taken: AMD BULLISH")
            await expect(page.locator("#card-one")).to_have_count(0)

            upload = {"name": "flow.png", "mimeType": "image/png", "buffer": SCREENSHOT}
            await page.get_by_label("Screenshot for XLF").set_input_files(upload)
            await page.get_by_role("button", name="Confirm").click()
            shown = page.locator("#card-whale_w .part-flow img")
            await expect(shown).to_have_js_property("naturalWidth", 40)

            await post(webhook, IDEA | {"id": "low", "ticker": "KO", "score": 45})
            await page.get_by_role("link", name="History", exact=True).click()
            await expect(page.locator("#row-low")).to_contain_text("Score 45 below threshold 60")
            assert await fits(page)
            await page.get_by_role("button", name="Review anyway").click()
            await expect(page.locator(".card")).to_contain_text("review skipped the gates")

            await page.get_by_role("link", name="History", exact=True).click()
            await page.locator("#row-one .what").click()
            for step in (MARKUP[:8], "Passed every gate", "market data is off", "Clean break"):
                await expect(page.locator("#trail")).to_contain_text(step)
            assert await page.evaluate("!window.ran")
            assert await fits(page)

            await expect(page.get_by_label("Symbol").first).to_have_value("AMD")
            for price in ("100", "175"):  # The trade's page has the closing order ready.
                await page.locator("#fill-form [name=price1]").fill(price)
                await page.keyboard.press("Enter")
                await expect(page.locator("#fill-list")).to_contain_text(f"AMD at {price}.00")
                assert await fits(page)
            await page.get_by_role("link", name="Trades", exact=True).click()
            await expect(page.locator("#closed-rows")).to_contain_text("+$75.00")
            assert await fits(page)
            await page.get_by_role("link", name="Scorecard").click()
            await expect(page.locator("#fills")).to_contain_text("+$75.00 on 1 closed trade")
            assert await fits(page)
            await page.goto("about:blank")

            [line] = await eventually(lambda: log_lines(tmp_path / "data", "decision"))
            assert (line["surface"], line["reason"]) == ("desk", "Clean break")


@pytest.mark.long
@pytest.mark.timeout(240)
async def test_a_double_click_takes_one_card_and_the_page_follows_what_happens_elsewhere(tmp_path):
    def decisions():
        return [line["decision"] for line in log_lines(tmp_path / "data", "decision")]

    async with a_page() as page:
        with Running("up", COMMITTEE_LISTEN="0") as up:
            await up.says("curl ")
            webhook = re.search(r"Webhook +(\S+)", up.output)[1]
            for ticker in "ABCD":
                await post(webhook, IDEA | {"id": ticker, "ticker": ticker})
            await page.goto(re.search(r"Desk +(\S+)", up.output)[1])
            await expect(page.locator(".card")).to_have_count(4)
            take = page.get_by_role("button", name="Take").first

            await take.click()
            await expect(page.locator(".card")).to_have_count(3)
            await take.hover()
            await page.mouse.down(click_count=2)  # The second half of that click, on the next card.
            await page.mouse.up(click_count=2)

            first, second, _ = await page.locator("h3 a").all_inner_texts()
            reason = page.get_by_label(f"Your reason for {first}")
            await reason.fill("Half a thought")
            await asyncio.to_thread(committee, "decide", first, "watch")
            await asyncio.to_thread(committee, "decide", second, "pass")
            await expect(page.locator(".card")).to_have_count(2)
            await expect(reason).to_have_value("Half a thought")
            await eventually(lambda: decisions() == ["TAKE", "WATCHING", "PASS"])

            await page.route("**/live", lambda route: route.fulfill(status=204))
            await page.reload()
            await expect(page).to_have_title("Not live · Committee")
            await page.goto("about:blank")
