"""How a channel handles error responses."""

import pytest

from services.watchdog.channels import channels
from shared.core.errors import Outage
from shared.events.alarms import AlarmRaised
from tests.builders import NOW
from tests.fakes.telegram import TOKEN, FakeTelegram

ALARM = AlarmRaised(at=NOW, key="disk", title="The disk is nearly full")


@pytest.fixture
async def telegram():
    async with FakeTelegram() as telegram:
        yield telegram


async def test_nothing_is_sent_while_the_service_has_asked_us_to_wait(telegram, make_settings):
    [channel] = channels(make_settings(**telegram.env))
    telegram.retry_after = 300

    for cause in ("answered 429", "asked us to wait"):
        with pytest.raises(Outage, match=cause):
            await channel.send(ALARM)

    assert telegram.refusals == 1


@pytest.mark.parametrize("retry_after", [0.01, "soon"])
async def test_the_alarm_is_sent_once_the_wait_is_over(telegram, make_settings, retry_after):
    [channel] = channels(make_settings(**telegram.env))
    telegram.retry_after = retry_after
    with pytest.raises(Outage):
        await channel.send(ALARM)
    telegram.retry_after = None

    await channel.send_until_accepted(ALARM, pause=0.01)

    assert len(telegram.messages) == 1


async def test_a_wrong_chat_error_suggests_doctor_and_hides_the_token(telegram, make_settings):
    [channel] = channels(make_settings(**telegram.env | {"TELEGRAM_CHAT_ID": "7"}))

    with pytest.raises(Outage, match="telegram answered 400: run committee doctor") as error:
        await channel.send(ALARM)

    assert TOKEN not in str(error.value)
