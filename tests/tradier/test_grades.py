from datetime import timedelta

from services.auditor.worker import audit
from shared.bus import Transaction
from tests.auditor.bars import rejected
from tests.auditor.test_holds import CLOSE, TEN, a_scalp


async def test_a_scalp_is_graded_on_tradiers_minutes(real_bus, clock, tradier, yahoo, market):
    """Each bar spans 0.2, so the stop is 0.3 away and the first target 0.6."""
    clock.now = CLOSE + timedelta(minutes=45)
    tradier.add("ACME").minutes = {TEN + timedelta(minutes=21): (100, 100.7, 99.9, 100, 1)}
    yahoo.add("ACME")
    await real_bus.append(rejected(signal := a_scalp(stop=None, targets=())))

    [done] = await audit(Transaction(real_bus), market, [signal.id])

    assert (done.found.levels.stop, done.found.result, done.found.r) == (99.7, "WIN", 2)
    assert done.found.exited_at == TEN + timedelta(minutes=22)
    assert sorted(tradier.routes()) == ["history", "timesales", "timesales"]
