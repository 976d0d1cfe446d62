from services.auditor.ungraded_signals import UngradedCache
from shared.bus import Transaction
from tests.builders import a_signal, admitted, recommended
from tests.lessons.notes import graded

SIGNAL = a_signal()


async def test_a_trail_is_read_again_only_once_it_has_grown(bus):
    cases, ids = UngradedCache(), [SIGNAL.id]
    await bus.append(admitted(SIGNAL))

    [first] = await cases.read(Transaction(bus), ids)
    [again] = await cases.read(transaction := Transaction(bus), ids)
    assert again is first
    assert transaction.guards == {SIGNAL.id: 1}, "or two replicas could both store a grade"

    await bus.append(recommended(SIGNAL, "PASS"))
    [carded] = await cases.read(Transaction(bus), ids)
    assert carded.card.made
    assert not first.card.made

    await bus.append(graded(SIGNAL, "WIN", 2))
    assert await cases.read(Transaction(bus), ids) == []
