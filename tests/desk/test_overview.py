"""What Today and Status say first."""

import pytest

from shared.events.notices import NoticeRequested, TradeNotice
from tests.builders import NOW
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
