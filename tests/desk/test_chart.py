"""The desk's chart, with bars that the monitor reads from a folder."""

from datetime import timedelta

import msgspec
import pytest
from playwright.async_api import expect

from shared.bus.snapshot import snapshot_chunks, take_snapshot_point
from shared.events.replies import ReplyReceived
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.context.desk import trading_days
from tests.desk.pictures import SCREENSHOT
from tests.desk.test_browser import a_page
from tests.desk.test_whale_prompts import prompted
from tests.desk.visits import TOKEN
from tests.market.test_timeframes import intraday
from tests.support import arrival, eventually

SIGNAL = a_signal(timeframe="5m", hold="50m", fired_at=NOW)
EARLIER = a_signal(id="earlier", direction="BULLISH")
PUT = {"side1": "buy", "quantity1": "2", "symbol1": "SPY 4/17/26 100P", "price1": "3.10"}


@pytest.fixture
def variables(tmp_path):
    def save(name, times):
        rows = (f"{at.isoformat()},100,100.5,99.5,100.2\n" for at in times)
        (tmp_path / "bars" / name).write_text("time,open,high,low,close\n" + "".join(rows))

    (tmp_path / "bars").mkdir()
    save("SPY_5m.csv", intraday(5, 12, last=NOW.date() + timedelta(days=7)))
    save("KO.csv", trading_days(80))
    return {"COMMITTEE_MARKET_DATA": tmp_path / "bars"}


@pytest.fixture
def history():
    first, whale = received(EARLIER, at=NOW - timedelta(hours=1)), prompted()
    return [
        first,
        received(SIGNAL),
        admitted(SIGNAL),
        recommended(SIGNAL),
        received(whale.signal),
        whale,
    ]


@pytest.fixture
async def chart(wiring, start, visitor, form_key):
    async def read(path):
        async def answered():
            reply = await visitor.get(f"{path}/chart")
            return reply.status != 202 and await reply.json()

        return await eventually(answered)

    await start(wiring.run("monitor"))
    return read


def placed(chart):
    return [(chart["bars"][each["bar"]][5], each["kind"], each["label"]) for each in chart["marks"]]


async def test_the_route_answers_at_once_with_no_worker_and_nothing_of_it_is_backed_up(
    visitor, form_key, real_bus
):
    assert (await visitor.get("/signals/sig_SPY/chart")).status == 202
    assert (await visitor.get("/trades/none/chart")).status == 404

    chunks = snapshot_chunks(real_bus, await take_snapshot_point(real_bus))
    assert not [each.name async for each in chunks if b"candles" in each.name]


async def test_a_long_trade_keeps_its_alert_and_shows_later_bars_fills_and_a_moved_stop(
    chart, post, clock
):
    clock.advance(minutes=7)
    trade = (await post("/fills", **PUT, signal_id="sig_SPY")).url.path
    await post(f"{trade}/levels", stop="101.5", target="")
    clock.advance(days=7)

    of_trade, of_signal = await chart(trade), await chart("/signals/sig_SPY")

    assert "Grey arrows are other alerts" in of_signal["caption"]
    assert placed(of_trade) == placed(of_signal)
    assert placed(of_trade) == [
        ("Tue Mar 10 09:55 ET", "earlier", ""),
        ("Tue Mar 10 10:55 ET", "signal", "Alert"),
        ("Tue Mar 10 11:05 ET", "fill", "Buy 2"),
    ]
    times = [bar[0] for bar in of_trade["bars"]]
    assert times == sorted(set(times))
    assert (times[-1] % 86400, of_trade["bars"][-1][5]) == (11 * 3600, "Tue Mar 17 11:00 ET")
    assert {each["kind"]: each["price"] for each in of_signal["levels"]}["stop"] == 103
    assert {each["kind"]: each["price"] for each in of_trade["levels"]}["stop"] == 101.5


async def test_a_chart_says_which_bars_it_lacks(chart, post, real_bus):
    signals = [a_signal(ticker, timeframe="5m", hold="50m") for ticker in ("KO", "NONE")]
    await real_bus.append(*map(received, signals))
    shares = (await post("/fills", **PUT | {"symbol1": "KO"})).url.path

    daily, empty = await chart("/signals/sig_KO"), await chart("/signals/sig_NONE")

    assert all(words in daily["caption"] for words in ("No 5-minute bars", "No bars since"))
    assert (empty["bars"], empty["caption"][:8]) == ([], "No bars:")
    assert placed(await chart(shares))[-1] == ("Mar 9, 2026", "fill", "Buy 2 (later)")


PASTE = """bytes => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File([new Uint8Array(bytes)], "flow.png", { type: "image/png" }));
  document.body.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""


@pytest.mark.long
async def test_a_chart_outlives_a_revision_and_a_screenshot_is_pasted(chart, wiring, real_bus):
    async with a_page(viewport={"width": 390, "height": 700}) as page:
        await page.goto(f"http://{await wiring.desk_at}/login?token={TOKEN}")
        shown = page.locator("#card-sig_SPY price-chart")
        await shown.hover()  # It scrolls there, and tries again if a live update replaces the card.
        await expect(shown).to_contain_text("Stop 103.00")
        canvas = await shown.locator("canvas").first.element_handle()
        await shown.get_by_role("img").first.hover()
        top = await page.evaluate("scrollY")
        await page.mouse.wheel(0, -80)
        await page.wait_for_function("top => scrollY < top", arg=top)

        plan = msgspec.structs.replace(recommended().plan, stop=102.0)
        await real_bus.append(recommended(SIGNAL, revision=2, plan=plan))
        await expect(shown).to_contain_text("Stop 102.00")
        assert await canvas.evaluate("canvas => canvas.isConnected")

        await page.evaluate(PASTE, list(b"not a picture"))
        await expect(page.locator("screenshot-drop")).to_contain_text("flow.png is damaged")
        await page.evaluate(PASTE, list(SCREENSHOT))
        await expect(page.get_by_role("img", name="Your screenshot")).to_be_visible()
        await page.get_by_role("button", name="Confirm").click(no_wait_after=True)
        [reply] = await arrival(real_bus, ReplyReceived)
        assert wiring.settings.data_dir.joinpath("images", reply.image).read_bytes() == SCREENSHOT
