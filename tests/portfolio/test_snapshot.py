"""A journal that is read from its snapshot is exactly what folding every event gives."""

import random
import subprocess
import sys
from datetime import timedelta
from decimal import Decimal

import msgspec
import pytest
from msgspec.structs import replace

from services.desk.results import last_closed
from shared.api.journal import LegEntry, record_fills
from shared.api.requests import Caller
from shared.bus import Bus
from shared.config.rules import RiskRules
from shared.events.base import Requester
from shared.events.journal import JournalChanged, StopMoved, TradeNoted
from shared.portfolio import packed, periods
from shared.portfolio.ledger import Ledger, LedgerState
from shared.portfolio.limits import check_limits, realised_in
from shared.store import journal_snapshot, projection
from shared.store.journal import read_journal
from shared.store.journal_snapshot import FILE_NAME
from shared.trading.hours import NEW_YORK, new_york_date
from tests.approvals.cards import TRADER
from tests.builders import NOW
from tests.portfolio.traders import a_fill, changed, fold_journal

ASSISTANT = Requester(surface="assistant", user_id="trader")
SYMBOLS = ["F", "F", "GE", "KO", "F260220C00012000", "F260417P00010000", "GE260220C00100000"]
KINDS = ["trade"] * 12 + ["expiry", "assignment", "exercise", "split"]


def random_fill(rng, name):
    at = NOW - timedelta(days=rng.randrange(60), hours=rng.randrange(3))
    return a_fill(
        name,
        rng.choice(SYMBOLS),
        rng.choice([-2, -1, 1, 2]),
        Decimal(rng.randrange(2000)) / 100,
        rng.choice([at, at.astimezone(NEW_YORK)]),
        fees=Decimal(rng.choice(["0", "0.65", "1.10"])),
        kind=rng.choice(KINDS),
        effect=rng.choice(["unknown", "unknown", "open", "close"]),
        signal_id=rng.choice([None, None, None, "a", "b"]),
        broker=rng.choice([None, "schwab"]),
    )


def round_trip(rng, name):
    opening = replace(random_fill(rng, name), kind="trade", effect="unknown")
    later = opening.at + timedelta(hours=rng.choice([1, 1, 26]))
    return opening, replace(opening, id=f"{name}x", quantity=-opening.quantity, at=later)


def random_event(rng, step, journal):
    """An import, a backdated fill, a correction, a replacement, a removal, a note or a stop."""
    new = [random_fill(rng, f"f{step}-{n}") for n in range(rng.choice([1, 1, 6]))]
    if step < 20 and (len(new) > 1 or rng.random() < 0.9):  # At first, most days end flat.
        new = [fill for each in new for fill in round_trip(rng, each.id)]
    change = JournalChanged(at=NOW, by=rng.choice([TRADER] * 5 + [ASSISTANT]), added=tuple(new))
    if journal.trades and rng.random() < (0.3 if step < 20 else 0.6):
        old = rng.choice([*journal.fills])
        trade, other = (rng.choice(journal.trades).id for _ in range(2))
        opening = replace(new[0], kind="trade", effect="open", signal_id="c", is_summary=True)
        change = rng.choice(
            [
                replace(change, added=(replace(new[0], id=old),)),
                replace(change, added=(replace(new[0], replaces=old),), removed=(old,)),
                replace(change, added=(), removed=(old,)),
                replace(change, added=(), removed=(old,), kept_ids={f"t{step}": other}),
                replace(change, added=(replace(opening, id="summary"),)),
                TradeNoted(at=NOW, by=TRADER, trade_id=trade, note=f"note {step}"),
                StopMoved(at=NOW, by=TRADER, trade_id=trade, stop=step + 0.5),
            ]
        )
    return replace(change, request_id=f"r{step}")


def contents(journal):
    """As JSON, in which 1.0 differs from 1.00, and a time from the same time in another zone."""
    parts = journal.trades, journal.fills, journal.unmatched, journal.holdings, journal.cash_usd
    return msgspec.json.encode(parts), journal.signal_ids, journal.unconfirmed, journal.length


def check_short_queries(journal, now):
    trades, fills = journal.trades, sorted(journal.fills.values(), key=lambda fill: fill.at)
    assert journal.latest_closed(5)[-5:] == [trade for trade in trades if not trade.open][-5:]
    assert journal.latest_fills(journal.tickers, 7)[-7:] == fills[-7:]
    assert journal.open_trades == tuple(trade for trade in trades if trade.open)
    assert journal.trade_count == len(trades)
    closed = sorted((trade for trade in trades if not trade.open), key=lambda t: t.closed_at)
    assert last_closed(journal, 4, "") == (closed[::-1][:4], len(closed))
    assert journal.by_day == periods.profit_by_day(trades)
    assert round(journal.profit_usd - sum(trade.profit_usd for trade in trades), 12) == 0
    assert all(journal.trade(trade.id) == journal.by_id[trade.id] for trade in trades[::5])
    for fill in fills[::9]:
        found = [trade for trade in trades if fill.id in {each.id for each in trade.fills}]
        assert journal.trades_with([fill.id]) == found
    assert journal.trades_of_cards("a") == [trade for trade in trades if trade.signal_id == "a"]
    assert all(journal.fill(fill.id) == fill for fill in fills)
    risk = RiskRules(account_size=1000)
    whole = realised_in(journal, new_york_date(NOW) - timedelta(days=100))  # Before any trade.
    recent = realised_in(journal, new_york_date(now))
    assert check_limits(recent, None, risk, now) == check_limits(whole, None, risk, now)


@pytest.mark.parametrize("seed", range(3))
def test_storing_the_fold_after_every_event_changes_nothing(seed, monkeypatch):
    monkeypatch.setattr(packed, "PAGE_ROWS", 3)  # So that a short history has many pages,
    monkeypatch.setattr(periods, "MIN_PERIOD_FILLS", 2)  # and many periods.
    rng, ledger, events = random.Random(seed), Ledger(), []
    for step in range(30):
        now = NOW + timedelta(days=rng.choice([-30, -10, 0, 0, 60]))  # Options lapse, or not yet.
        events.append(random_event(rng, step, ledger.journal(now)))
        ledger.apply(events[-1:])
        ledger = Ledger(packed.decode(packed.encode(ledger.state), LedgerState))

        check_short_queries(ledger.journal(now), now)
        assert contents(ledger.journal(now)) == contents(fold_journal(events, now))
    added = [fill for event in events for fill in getattr(event, "added", ())]
    assert ledger.ever_added == {fill.id: fill for fill in reversed(added)}
    assert all(ledger.has_request(event.request_id) for event in events)


@pytest.mark.parametrize(
    ("modules", "stored"),
    [
        ("shared.portfolio.ledger", journal_snapshot),
        ("shared.store.tables, shared.views.real_dollars", projection),
    ],
)
def test_an_upgrade_of_any_code_that_folds_makes_the_stored_fold_obsolete(modules, stored):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    packages = {name.split(".")[1] for name in loaded if name.startswith("shared.")}
    assert packages - {"core"} <= set(stored.SOURCES)  # Only its errors are used.


@pytest.fixture
def command(redis_url, namespace, clock, tmp_path):
    """What a new process with the data folder sees that the journal holds."""

    async def holdings():
        async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
            return (await read_journal(bus)).holdings

    return holdings


async def buy(bus, *symbols):
    await bus.append(*(changed(a_fill(symbol, symbol, 1, 10)) for symbol in symbols))


async def test_a_command_reads_only_the_fills_since_the_snapshot(real_bus, command, tmp_path):
    await buy(real_bus, "F")
    assert await command() == {"F": 1}
    await buy(real_bus, "GE")
    assert await command() == {"F": 1, "GE": 1}
    saved = (tmp_path / FILE_NAME).stat()

    assert await command() == {"F": 1, "GE": 1}
    assert (tmp_path / FILE_NAME).stat().st_ino == saved.st_ino  # A new fold would replace it.


async def test_a_request_in_the_snapshot_is_not_stored_again(
    real_bus, command, redis_url, namespace, clock, tmp_path
):
    caller, legs = Caller(TRADER), [LegEntry("F", 5, 12)]
    first = await record_fills(real_bus, caller, legs)
    await command()

    async with Bus(redis_url, namespace, clock, archive=tmp_path / "archive") as bus:
        again = await record_fills(bus, caller, legs)

    assert (again.is_resend, again.added, await command()) == (True, first.added, {"F": 5})


@pytest.mark.parametrize("since", [[], ["KO"], ["KO", "T"]])
async def test_a_snapshot_from_before_a_restore_is_not_used(real_bus, command, since):
    await buy(real_bus, "F", "GE")
    await command()

    await real_bus.connection.call("RPOP", real_bus.connection.prefix + "trail:@journal")
    for symbol in since:
        await buy(real_bus, symbol)

    assert await command() == dict.fromkeys(["F", *since], 1)


async def test_a_fill_that_redis_lost_lives_on_in_no_snapshot_or_worker(real_bus, command):
    await buy(real_bus, "F", "GE")
    await command()
    await read_journal(real_bus)

    stream = real_bus.connection.prefix + "journal"
    [(first, _), _] = await real_bus.connection.call("XRANGE", stream, "-", "+")
    await real_bus.connection.call("XDEL", stream, first)

    assert await command() == (await read_journal(real_bus)).holdings == {"GE": 1}
    await real_bus.append(changed(a_fill("again", "F", 1, 10)))
    assert await command() == (await read_journal(real_bus)).holdings == {"F": 1, "GE": 1}


async def test_a_damaged_or_unwritable_snapshot_costs_only_time(real_bus, command, tmp_path):
    await buy(real_bus, "F")
    await command()
    whole = (file := tmp_path / FILE_NAME).read_bytes()

    for damaged in b"", whole[:-9], whole.replace(b"\xa1F", b"\xa1T"):
        assert damaged != whole
        file.write_bytes(damaged)
        assert await command() == {"F": 1}
    file.unlink()
    file.mkdir()
    assert await command() == {"F": 1}
