"""What Today and Status say first."""

import pytest

from shared.events.notices import NoticeRequested, TradeNotice
from tests.builders import NOW, a_signal, admitted, received, recommended
from tests.desk.test_layout import signed_in
from tests.desk.test_trades import SPREAD


@pytest.mark.parametrize("history", [[]])
async def test_status_is_not_well_before_the_workers_have_started(shows):
    assert "All is well" not in await shows("/status", "Not ready for alerts")


@pytest.mark.long
async def test_several_notices_leave_room_for_a_card_on_a_phone(wiring, post, real_bus, shows):
    trade_id = (await post("/fills", **SPREAD)).url.path.rpartition("/")[2]
    for kind in ("stop", "target", "regime"):
        about = TradeNotice(kind=kind, key=kind, trade_id=trade_id)
        notice = {"topic": "trade", "title": f"KO {kind}", "text": "The price has moved. " * 12}
        await real_bus.append(NoticeRequested(at=NOW, trade=about, **notice))
        await shows("/", f"KO {kind}")

    async with signed_in(wiring, 390) as page:
        assert (await page.locator(".card").first.bounding_box())["y"] < 500
        await page.get_by_text("KO stop").click()
        assert await page.get_by_role("link", name="See the trade").is_visible()


CROWD = [a_signal(f"T{n}", id=f"sig_{n}") for n in range(42)]


@pytest.mark.parametrize(
    "history", [[make(signal) for signal in CROWD for make in (received, admitted, recommended)]]
)
async def test_today_links_to_the_cards_that_it_has_no_room_for(shows, visitor):
    await shows("/", "These are the newest 40")
    html = await (await visitor.get("/")).text()

    assert html.count('<article id="card-') == 40
    assert '<a href="#card-sig_2"><b>T2</b>' in html
    assert '<a href="/signals/sig_1"><b>T1</b>' in html
    assert "(42) Today" in html
