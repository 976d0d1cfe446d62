"""A daily alert's card stays open from Friday's close into Monday."""

from datetime import UTC, datetime, timedelta

from services.ingestor.review import build_review
from shared.config.rules import CardRules
from shared.events.decisions import CardExpired, DecisionMade, ReminderSent
from shared.events.requests import ReviewRequested
from shared.events.verdicts import SignalRejected
from tests.approvals.cards import TRADER, click, played, settled
from tests.builders import a_regime, a_signal, recommended

FRIDAY_CLOSE = datetime(2026, 3, 13, 20, tzinfo=UTC)
MONDAY_OPEN = datetime(2026, 3, 16, 13, 30, tzinfo=UTC)
SIGNAL = a_signal(timeframe="1d", hold="10d", fired_at=FRIDAY_CLOSE)
CARD = recommended(SIGNAL, at=FRIDAY_CLOSE, expires_at=MONDAY_OPEN + timedelta(hours=4))


def test_its_reminder_comes_two_trading_hours_after_watching():
    request = click("WATCHING", at=FRIDAY_CLOSE + timedelta(minutes=5))
    trail = played(CARD, request)

    [watching] = (each for each in trail if isinstance(each, DecisionMade))
    assert "You will be reminded Mon Mar 16 11:30 ET." in watching.reply
    assert settled(*trail, now=MONDAY_OPEN + timedelta(minutes=119)) == []
    assert type(settled(*trail, now=MONDAY_OPEN + timedelta(hours=2))[0]) is ReminderSent
    assert type(settled(*trail, now=CARD.expires_at)[0]) is CardExpired


def test_a_review_on_monday_morning_still_finds_fridays_rejection():
    rejected = SignalRejected(
        at=FRIDAY_CLOSE, regime=a_regime(), signal=SIGNAL, gate="score", reason=""
    )

    def reviewed(at):
        request = ReviewRequested(
            at=at, request_id="r", signal_id="review_1", by=TRADER, ticker="SPY", side="short"
        )
        return build_review(request, a_signal(), [rejected], CardRules(), at).signal.override.of

    assert reviewed(MONDAY_OPEN) == SIGNAL.id
    assert reviewed(CARD.expires_at) is None
