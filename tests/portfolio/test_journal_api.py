"""The journal's commands, through the API that every surface calls."""

from shared.api.journal import LegEntry, record_fills
from shared.api.requests import Caller
from shared.events.base import Requester
from shared.store.journal import read_journal

CALL = "AAPL280121C00250000"


def trader():
    return Caller(Requester(surface="cli", user_id="trader"))


async def fill(bus, quantity, price, symbol=CALL, **more):
    return await record_fills(bus, trader(), [LegEntry(symbol, quantity, price)], **more)


async def test_selling_one_at_6_and_one_at_3_after_buying_both_at_4_makes_100(bus):
    await fill(bus, 2, "4")
    await fill(bus, -1, "6")
    recorded = await fill(bus, -1, "3")

    [trade] = (await read_journal(bus)).trades
    assert (trade.open, trade.profit_usd) == (False, 100)
    assert "closed. Realised +$100.00" in recorded.lines[-1]
