"""A backtest renders its logs at once, and must get the bytes that the projector writes."""

from datetime import timedelta

from services.approvals.decide import expire
from services.projector.decide import COMMITTEE_LOG, LOGS, whole_logs
from services.projector.worker import project
from shared.events.outcomes import Grade, Levels, SignalGraded
from shared.views.card import card_view
from tests.builders import NOW, a_signal, admitted, recommended


async def test_whole_logs_have_the_projectors_lines_and_amendments(bus, tmp_path):
    card, tomorrow = recommended(), NOW + timedelta(days=1)
    levels = Levels(entry=100.0, stop=103.0, targets=(94.0,), source="card")
    grade = Grade(result="NOT_FILLED", r=None, levels=levels, known_at=tomorrow)
    events = [
        admitted(),
        card,
        recommended(a_signal("QQQ")),
        expire(card, card_view([card]), card.expires_at),
        SignalGraded(at=tomorrow, signal=card.signal, grade=grade),
        recommended(at=tomorrow + timedelta(hours=1), revision=2),
    ]
    await bus.append(*events)
    await project(bus, tmp_path)

    logs = whole_logs(events)

    assert logs == {name: (tmp_path / name).read_bytes() for name in LOGS}
    assert logs[COMMITTEE_LOG].count(b'"nick_decision":"EXPIRED","outcome":"NOT_FILLED"') == 1
    assert logs[COMMITTEE_LOG].count(b'"nick_decision":null,"outcome":null') == 2
