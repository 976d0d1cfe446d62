"""Every page is readable on the narrowest phone, and passes axe-core's accessibility rules.

axe-core is slow, so by default it checks Today alone. With `ALL_SCREENS=1` it checks every page,
full and empty, at more widths and in both colour schemes.
"""

import os
from contextlib import asynccontextmanager
from itertools import product
from pathlib import Path

import pytest
from axe_playwright_python.async_playwright import Axe
from playwright.async_api import expect

from shared.store.journal import read_journal
from tests.desk import full_desk
from tests.desk.test_browser import a_page
from tests.desk.visits import TOKEN

pytestmark = pytest.mark.long

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
OPEN_EVERYTHING = """document.querySelectorAll("details:not(.trail details)")
    .forEach((each) => { each.open = true; })"""
TABS = ["/", "/trades", "/history", "/research", "/scorecard", "/status", "/setup"]
EDITORS = ["/setup/rules", "/setup/strategy"]
SIGNALS = [f"/signals/sig_{ticker}" for ticker in ("SPY", "MSFT", "KO", "GOOGL")]
RESEARCH = [f"/research/{name}" for name in ("done", "failed", "running", "earnings/ACME")]
ALL_SCREENS = bool(os.environ.get("ALL_SCREENS"))
SCREENS = list(product((True, False), (320, 390, 1400), ("light", "dark")))


@pytest.fixture
def history(is_full):
    return full_desk.history() if is_full else []


@pytest.fixture
async def paths(is_full, post, real_bus):
    if not is_full:
        return [*TABS, "/nowhere"]
    trade = await full_desk.record_trades(post, real_bus)
    fill = next(iter((await read_journal(real_bus)).fills))
    return [*TABS, *EDITORS, *SIGNALS, *RESEARCH, trade, f"/fills/{fill}/remove"]


@asynccontextmanager
async def signed_in(wiring, width, scheme="light"):
    desk, screen = f"http://{await wiring.desk_at}", {"width": width, "height": 664}
    async with a_page() as strict:
        # A page of its own, because an error page's status is an error in the console.
        page = await strict.context.browser.new_page(
            base_url=desk, viewport=screen, color_scheme=scheme
        )
        await page.goto(f"/login?token={TOKEN}")
        yield page


async def faults_of(page, path):
    await page.goto(path)
    await page.evaluate(OPEN_EVERYTHING)
    faults = await page.evaluate(LAYOUT_FAULTS)
    if ALL_SCREENS or path == "/":
        for rule in (await Axe().run(page)).response["violations"]:
            faults += [f"{rule['id']}: {node['html'][:120]}" for node in rule["nodes"]]
    return [f"{path}: {fault}" for fault in faults]


@pytest.mark.timeout(180)
@pytest.mark.parametrize(("is_full", "width", "scheme"), SCREENS if ALL_SCREENS else SCREENS[:1])
async def test_every_page_is_readable(wiring, paths, width, scheme):
    async with signed_in(wiring, width, scheme) as page:
        faults = [fault for path in paths for fault in await faults_of(page, path)]
        await page.goto("about:blank")
        await page.context.clear_cookies()
        faults += await faults_of(page, "/login")

    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("is_full", [True])
async def test_a_heavy_card_fits_a_phone_down_to_its_buttons(wiring, form_key):
    async with signed_in(wiring, 390) as page:
        card = page.locator("#card-sig_SPY")
        await page.locator("#contents").get_by_text("SPY bullish").press("Enter")
        await expect(card.locator("header")).to_be_in_viewport(ratio=1)
        for answer in ("Take", "Pass", "Watching"):
            button = page.get_by_role("button", name=f"{answer} SPY long")
            await expect(button).to_be_in_viewport(ratio=1, timeout=2000)

        first_order = card.locator(".order")
        await card.get_by_role("radio").nth(1).check()

        await expect(first_order).to_be_hidden()
        assert "Choice 2" in await card.locator(".summary").inner_text()
