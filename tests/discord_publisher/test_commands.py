"""Slash commands. Each test plays the worker that would answer."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.discord_publisher.bot.command_replies import MAX_MESSAGES, messages_for
from shared.api.approval_tokens import token_for
from shared.api.book_report import book_report
from shared.config.rules import Rules
from shared.events.alerts import AlertRefused
from shared.events.book import MergedBook
from shared.events.contexts import Book, Position, Take
from shared.events.lookups import BookRead
from shared.events.posts import NoticePosted
from shared.events.requests import BookRequested, ReviewRequested
from shared.market import open_market
from tests.builders import NOW, a_signal, known, received, unknown
from tests.fakes.discord import STRANGER_ID, broken_limits
from tests.support import arrival, eventually, stored

TAKE = Take(signal_id="s1", ticker="QQQ", direction="BEARISH", sector=None, taken_at=NOW)


@pytest.fixture
async def listening(real_bus, discord, publish):
    await publish(real_bus)
    await discord.connected()


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        (lambda key: received(a_signal(id=key)), "The committee is reviewing SPY BEARISH"),
        (lambda key: AlertRefused(at=NOW, signal_id=key, reason="*no*"), r"Refused: \*no\*."),
    ],
)
async def test_review_reports_how_the_ingestor_read_it(
    real_bus, discord, listening, reading, expected
):
    answer = asyncio.create_task(discord.command("review", ticker="spy", side="short"))
    [request] = await arrival(real_bus, ReviewRequested)

    await real_bus.append(reading(request.signal_id))

    assert (await answer).startswith(expected)
    [interaction_id] = discord.interactions
    assert (request.ticker, request.side) == ("spy", "short")
    assert request.signal_id == f"review_{interaction_id}"


async def test_a_worker_that_does_not_answer_is_named(real_bus, discord, publish):
    await publish(real_bus, answer_seconds=0)
    await discord.connected()

    assert "ingestor has not read it" in await discord.command("review", ticker="a", side="b")
    assert "unknown, which is not flat" in await discord.command("positions")


async def test_trail_shows_only_that_signals_events(real_bus, discord, listening):
    await real_bus.append(received())

    assert (await discord.command("trail", id=" sig_SPY")).splitlines() == [
        "sig_SPY: received",
        "Tue Mar 10 11:00 ET · SPY BEARISH, CTA scanner, score 75, by manual",
    ]
    assert "no signal has the id @\u200btakes" in await discord.command("trail", id="@takes")


async def test_a_long_book_is_cut_after_its_warnings_and_takes(real_bus, discord, listening):
    held = tuple(Position(ticker=f"T{n}", type="stock", quantity=-1.5) for n in range(1000))
    answer = asyncio.create_task(discord.command("positions"))
    [request] = await arrival(real_bus, BookRequested)

    fact = known(Book(positions=held, warnings=("row 3 is unreadable",)))
    await real_bus.append(BookRead(at=NOW, request_id=request.request_id, book=fact, takes=(TAKE,)))

    await answer
    [interaction] = discord.interactions.values()
    await eventually(lambda: len(interaction.answers) == MAX_MESSAGES)
    count, warning, take, *rows, rest = interaction.text.splitlines()
    assert count == "1000 positions in the file, saved 0s ago"
    assert (warning, rows[0]) == ("Warning: row 3 is unreadable", "• T0 stock · qty -1.5")
    assert "QQQ BEARISH" in take
    assert rest.startswith(f"… and {1000 - len(rows)} more")
    assert interaction.is_private


async def test_an_unknown_book_is_not_flat_and_still_shows_the_takes(real_bus, discord, listening):
    answer = asyncio.create_task(discord.command("positions"))
    [request] = await arrival(real_bus, BookRequested)

    book = MergedBook(file=unknown("the file is missing"), takes=(TAKE,))
    lines = await book_report(real_bus, book, open_market("off", real_bus.clock), Rules())
    await real_bus.append(
        BookRead(at=NOW, request_id=request.request_id, book=book.file, lines=tuple(lines))
    )

    doubt, take = (await answer).splitlines()
    assert doubt == "The book is unknown, which is not flat: the file is missing"
    assert "QQQ BEARISH" in take


async def test_halt_and_resume_each_post_a_notice_and_a_review_is_refused(
    real_bus, discord, publish
):
    await publish(real_bus, answer_seconds=0)
    await discord.connected()

    assert (await discord.command("halt", reason="*CPI*")).startswith("Halted.")
    assert r"\*CPI\*" in await discord.command("halt")
    review = await discord.command("review", ticker="spy", side="short")
    assert review.startswith(
        "Refused: the desk is halted, so the committee cannot evaluate a review"
    )
    assert (await discord.command("status")).startswith("HALTED at ")
    assert (await discord.command("resume")).startswith("Resumed.")

    assert [posted.topic for posted in await arrival(real_bus, NoticePosted, 2)] == ["halt"] * 2


async def test_with_no_open_card_there_is_no_token(discord, listening):
    assert await discord.command("token") == "No card is open, so there is no token."


async def test_a_token_is_sent_privately_and_never_stored(real_bus, discord, logs, card_of):
    card, token = await card_of(), token_for("open-sesame", "sig_SPY", 1)

    _, line = (await discord.command("token")).splitlines()

    [interaction] = discord.interactions.values()
    assert line.startswith(f"{token} · SPY BEARISH, TAKE")
    assert interaction.is_private
    assert token not in repr([card, logs, await stored(real_bus)])


async def test_a_stranger_may_run_no_command(real_bus, discord, listening):
    await real_bus.append(received())
    commands = {
        "review": {"ticker": "SPY", "side": "long"},
        "trail": {"id": "sig_SPY"},
        "positions": {},
        "halt": {},
        "resume": {},
        "status": {},
        "token": {},
    }

    for name, options in commands.items():
        assert "not one of the users" in await discord.command(name, STRANGER_ID, **options)

    assert await stored(real_bus) == [received()]


@given(st.lists(st.tuples(st.sampled_from("a*@🐋"), st.integers(1, 2500)), min_size=1, max_size=12))
def test_any_answer_fits_discords_limits(runs):
    messages = messages_for([character * times for character, times in runs])

    assert 1 <= len(messages) <= MAX_MESSAGES
    assert not any(broken_limits({"content": text}) for text in messages)
