"""Set-up ticks a step when the record shows that it worked, and says why one did not."""

import re

import pytest
from msgspec.structs import replace

from shared.events.alerts import AlertRefused, Receipt
from shared.events.verdicts import SignalRejected
from tests.builders import NOW, a_regime, a_signal, admitted, received, recommended


@pytest.fixture
def history():
    return []


def done(page):
    return re.findall(r'id="step-(\w+)" class="good"', page)


async def test_from_a_refused_alert_to_a_first_card(shows, real_bus):
    webhook, weak = Receipt(origin="webhook"), a_signal("QQQ")
    assert done(await shows("/setup", "Not running: ingestor")) == []

    await real_bus.append(AlertRefused(at=NOW, signal_id="x", reason="no side", receipt=webhook))
    assert done(await shows("/setup", "was refused: no side")) == []

    await real_bus.append(
        replace(received(weak), receipt=Receipt(origin="send")),
        SignalRejected(at=NOW, regime=a_regime(), signal=weak, gate="score", reason="Too low"),
    )
    assert done(await shows("/setup", "got no card: Too low")) == []

    await real_bus.append(replace(received(), receipt=webhook), admitted(), recommended())
    assert done(await shows("/setup", "Your latest card")) == ["alert", "card"]
