from datetime import timedelta

from services.discord_publisher.bot.embed import embed_for
from services.discord_publisher.decide import DIGEST_DELAY, close_digest, digest_timer
from shared.events.notices import DigestClosed, NoticeRequested, SignalExpired
from shared.events.posts import NoticePosted
from shared.render.notice_card import notice_card
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import expired
from tests.support import arrival, drained, stored

LATER = NOW + timedelta(seconds=3)


def when_due(expiry, trail):
    return close_digest(digest_timer(expiry).event, trail, expiry.at + DIGEST_DELAY)


def test_a_run_of_expiries_is_reported_once_by_the_last_timer():
    first, last = trail = [expired("SPY"), expired("QQQ", LATER)]

    assert when_due(first, trail) == []
    closed, notice = when_due(last, trail)
    assert (notice.topic, notice.title) == ("digest", "2 signals expired with no card")
    assert notice.text.splitlines() == [
        "SPY BEARISH, Tue Mar 10 11:00 ET (sig_SPY)",
        "QQQ BEARISH, Tue Mar 10 11:00 ET (sig_QQQ)",
    ]
    assert when_due(last, [*trail, closed]) == []


def test_the_next_digest_leaves_out_what_was_reported():
    trail = [expired("SPY"), DigestClosed(at=NOW, day=NOW.date()), expired("QQQ", LATER)]

    _, notice = when_due(trail[-1], trail)

    assert notice.title == "1 signal expired with no card"
    assert "SPY" not in notice.text


def test_signals_that_do_not_fit_are_counted_and_the_count_is_never_cut():
    trail = [expired(f"T{i}" + "_" * 20) for i in range(500)]

    _, notice = when_due(trail[-1], trail)

    *lines, last = embed_for(notice_card(notice))["description"].splitlines()
    assert last == f"and {500 - len(lines)} more"


async def test_a_backlog_that_expired_at_any_stage_gives_one_digest_and_no_card(
    bus, discord, publish, clock
):
    clock.advance(hours=4)
    await bus.append(*(recommended(a_signal(f"T{i}")) for i in range(5)), expired("QQQ", clock()))
    await publish(bus)
    await publish(bus)
    await arrival(bus, SignalExpired, 6)
    await drained(bus)
    assert discord.messages == []

    clock.advance(seconds=DIGEST_DELAY.seconds)

    await arrival(bus, NoticePosted)
    await drained(bus)
    [notice] = await stored(bus, NoticeRequested)
    assert len(notice.text.splitlines()) == 6
    assert [message["content"] for message in discord.messages] == [notice.title]
