import io
import os
import subprocess
import sys
from contextlib import redirect_stdout, suppress
from datetime import timedelta
from pathlib import Path

import pytest
from rich.cells import cell_len
from structlog.testing import capture_logs

from services.discord_publisher.terminal import MAX_COLUMNS, render
from services.discord_publisher.worker import run
from shared.events.notices import SignalExpired
from shared.events.posts import CardPosted, NoticePosted, Post, PromptPosted
from shared.events.replies import RepliesRead
from shared.events.whales import WhalePrompted
from shared.render.notice_card import notice_card
from shared.render.recommendation_card import recommendation_card
from tests.builders import NOW, a_signal, recommended
from tests.discord_publisher.builders import a_notice, saying
from tests.fakes.redis_proxy import is_commit
from tests.support import QUICK, arrival, eventually

WITHOUT_DISCORD = """
import asyncio, os, sys
from services.discord_publisher.worker import run
from shared.bus import Bus
from shared.events.posts import CardPosted
from shared.config.settings import settings_from
from tests.builders import recommended
from tests.fakes.redis_proxy import is_commit
from tests.support import FakeClock, arrival, in_background

async def main():
    settings = settings_from(os.environ)
    async with Bus(*sys.argv[1:], FakeClock()) as bus, in_background(run(bus, settings)):
        await bus.append(recommended())
        await arrival(bus, CardPosted)
        os._exit("discord" in sys.modules)  # Whatever was not flushed is lost.

asyncio.run(main())
"""


@pytest.fixture(autouse=True)
def _plain_terminal(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)


def shown(card, encoding="utf-8"):
    return render(card, io.TextIOWrapper(io.BytesIO(), encoding))


async def test_with_no_discord_cards_and_notices_are_printed_in_order(bus, start, settings, capsys):
    late = recommended(a_signal("IWM"), expires_at=NOW)
    await bus.append(recommended(), late, recommended(a_signal("QQQ"), "PASS"), a_notice())

    await start(run(bus, settings, QUICK))

    events = await arrival(bus, (CardPosted, NoticePosted), 3)
    out = capsys.readouterr().out
    assert {event.post for event in events} == {Post(surface="terminal")}
    assert out.index("TAKE · SPY") < out.index("Signal ID: sig_SPY") < out.index("PASS · QQQ")
    assert "No more signals today." in out
    assert "IWM" not in out
    assert [each.signal for each in await arrival(bus, SignalExpired)] == [late.signal]


@pytest.mark.parametrize("columns", [40, 80, 120])
def test_a_card_fills_its_frame_and_loses_no_word(monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))

    out = shown(recommendation_card(saying("wörd " * 60 + "ж" * 200), NOW))

    assert {cell_len(line) for line in out.splitlines()} == {min(columns, MAX_COLUMNS)}
    assert (out.count("wörd"), out.count("ж")) == (5 * 60, 5 * 200)  # The plan's four, and a seat.


def test_a_card_ends_with_how_to_answer_it():
    *_, decide, reevaluate, _frame = shown(recommendation_card(recommended(), NOW)).splitlines()

    assert decide.strip("│ ") == "committee decide sig_SPY take|pass|watch"
    assert reevaluate.strip("│ ") == 'committee reevaluate sig_SPY "your objection"'


async def test_a_prompt_says_how_to_answer_and_is_closed_at_its_deadline(
    bus, start, settings, clock, capsys
):
    await bus.append(WhalePrompted(at=NOW, signal=a_signal(), deadline=NOW + timedelta(minutes=30)))
    await start(run(bus, settings, QUICK))
    await arrival(bus, PromptPosted)

    clock.advance(minutes=31)

    await arrival(bus, RepliesRead)
    out = capsys.readouterr().out
    assert "🐋 Whale Hunter flagged SPY BEARISH" in out
    assert "or skip it, on the desk." in out


def test_a_senders_text_cannot_control_the_terminal():
    text = "[red]a[/] :rocket: \x1b[2J\x9b\u202e"

    for card in recommendation_card(saying(text), NOW), notice_card(a_notice(text, text)):
        assert "[red]a[/] :rocket: \ufffd[2J\ufffd\ufffd" in shown(card)
        assert "\x1b" not in shown(card)


def test_a_card_is_readable_in_ascii():
    out = shown(recommendation_card(saying("Nestlé fell −2% — 日"), NOW), "ascii")

    assert out.isascii()
    assert "SPY - BEARISH" in out.splitlines()[0]
    assert "Nestle fell -2% - ?" in out


def test_a_card_reaches_a_pipe_at_once_and_discord_py_is_never_loaded(redis_url, namespace):
    done = subprocess.run(
        [sys.executable, "-c", WITHOUT_DISCORD, redis_url, namespace],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONIOENCODING": "latin-1", "PYTHONUNBUFFERED": ""},
        capture_output=True,
    )

    assert (done.returncode, done.stderr) == (0, b"")
    assert b"Signal ID: sig_SPY | Recommendation: TAKE" in done.stdout


async def test_a_card_waits_while_nobody_reads_the_pipe(real_bus, start, settings):
    reader, writer = os.pipe()
    os.close(reader)
    await real_bus.append(recommended())

    with (
        suppress(BrokenPipeError),
        os.fdopen(writer, "w") as broken,
        redirect_stdout(broken),
        capture_logs() as logs,
    ):
        await start(run(real_bus, settings, QUICK))
        await eventually(lambda: logs)
        with redirect_stdout(io.StringIO()) as reopened:
            await arrival(real_bus, CardPosted)

    assert logs[0]["cause"].startswith("standard output is closed")
    assert "sig_SPY" in reopened.getvalue()


async def test_a_card_is_not_printed_again_while_its_commit_fails(
    proxy, proxied_bus, real_bus, start, settings, capsys
):
    await real_bus.append(recommended())
    errors = ["OOM command not allowed when used memory > 'maxmemory'."] * 3

    async def refuse(command):
        return errors.pop() if errors and is_commit(command) else None

    proxy.intercept = refuse
    await start(run(proxied_bus, settings, QUICK))

    await arrival(real_bus, CardPosted)
    assert not errors
    assert capsys.readouterr().out.count("Signal ID") == 1
