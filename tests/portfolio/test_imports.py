"""Importing brokers' exports: nothing is added twice, and nothing is guessed."""

import asyncio
from datetime import timedelta

import pytest

from shared.api.fills import record_fill
from shared.api.imports import MAX_IMPORT_BYTES, import_file
from shared.api.journal import (
    LegEntry,
    correct_fill,
    move_stop,
    note_trade,
    record_fills,
    remove_fills,
)
from shared.api.requests import Caller
from shared.core.errors import UserError
from shared.events.journal import JOURNAL_TRAIL
from shared.store.journal import read_journal
from tests.approvals.cards import TRADER
from tests.builders import NOW, a_signal, received, recommended
from tests.context.cards import decided
from tests.portfolio.exports import (
    EXPECTED,
    FOLDER,
    Desk,
    between,
    export,
    resaved,
    sample,
)
from tests.processes import committee, committee_json

CALL = "AAPL280121C00250000"
LONG, SHORT = "MSFT280121C00450000", "MSFT280121C00470000"
every_sample = pytest.mark.parametrize("name", EXPECTED)


def schwab(*fills):
    """Each fill of the call is a date, an action, a quantity and a price."""
    symbol, lines = "AAPL 01/21/2028 250.00 C", []
    for day, action, count, price in fills:
        amount = count * price * (-100 if "Buy" in action else 100) - 1
        lines.append(f"{day}/2026,{action},{symbol},,{count},${price},$1.00,{amount:.2f}")
    return export("schwab", *lines)


def tasty(*times, order=""):
    row = f"Trade,,BUY_TO_OPEN,{CALL},Equity Option,,-400,1,-400,-1,0,100,,,,,,{order},-401,USD"
    return export("tastytrade", *(f"{at},{row}" for at in times))


def flex(*executions):
    rows = (
        f"U1,USD,STK,KO,,KO,{ref},1,,,20260305;{at},,,,{count},{price},,-1,USD,,O,,BUY,7,EXECUTION"
        for ref, at, count, price in executions
    )
    return export("ibkr_flex", *rows)


async def imported(bus, text, **account):
    return await import_file(bus, Caller(TRADER), text.encode(), **account)


async def enter(bus, *legs, at="2026-03-10 11:05", **more):
    return await record_fills(bus, Caller(TRADER), [LegEntry(*leg) for leg in legs], at=at, **more)


async def card_for(bus, signal, *, taken=True):
    card = recommended(signal)
    await bus.append(received(signal), card, *([decided(card, "TAKE")] if taken else []))
    return signal.id


@every_sample
def test_a_sample_gives_its_book_and_adds_nothing_the_second_time(name):
    desk = Desk(sample(name))
    first, again = desk.plan, desk.add(sample(name))

    assert desk.book == EXPECTED[name]
    assert (first.skipped, again.skipped, again.added) == ([], [], [])
    assert again.known == len(first.added)


@every_sample
def test_overlapping_halves_give_the_same_book_in_either_order(name):
    early, late = between(name, 1, 4), between(name, 4, 12)

    assert Desk(early).book != EXPECTED[name] != Desk(late).book
    assert Desk(early, late).book == EXPECTED[name]
    assert Desk(late, early, late).book == EXPECTED[name]


@every_sample
@pytest.mark.parametrize("how", [(",", False), (";", True), ("\t", False)])
def test_a_file_that_a_spreadsheet_saved_again_matches_its_original(name, how):
    original, copy = sample(name), resaved(sample(name), *how)

    for first, second in (original, copy), (copy, original):
        desk = Desk(first)
        assert (desk.book, desk.plan.skipped) == (EXPECTED[name], [])
        assert desk.add(second).added == []


@pytest.mark.parametrize("names", [("ibkr_flex", "ibkr_activity"), ("schwab", "thinkorswim")])
def test_two_exports_of_one_account_do_not_double_up(names):
    for first, second in names, names[::-1]:
        assert Desk(sample(first), sample(second)).book == EXPECTED[f"{first}.csv"]


LOT = ("03/10", "Buy to Open", 1, 4)


@pytest.mark.parametrize(
    ("text", "file_name", "account"),
    [
        (schwab(LOT), "Roth_XXX{}_Transactions_20260601-101010.csv", ""),
        (schwab(LOT), "", "Mine {}"),
        ('"Transactions  for account ...{} as of 06/01/2026"\n' + schwab(LOT), "", ""),
        (tasty("2026-03-10"), "tastytrade_transactions_history_x5WT00{}_260101_to_260601.csv", ""),
        (sample("fidelity").replace("Z00000000", "Z00000{}"), "", ""),
        (sample("ibkr_activity").replace("U0000000", "U0000{}"), "", ""),
        (sample("thinkorswim").replace("00000000SCHW", "00000{}SCHW"), "", ""),
    ],
    ids=lambda each: each[:12],
)
@pytest.mark.parametrize("has_no_account_yet", [False, True])
def test_two_accounts_keep_their_identical_fills(text, file_name, account, has_no_account_yet):
    one, desk = Desk(text.replace("{}", "")), Desk()
    if has_no_account_yet:
        desk.add(
            text.replace("{}", "")
            .replace("Z00000", "")
            .replace("U0000", "U")
            .replace("00000S", "S")
        )
    ids = set(desk.journal.fills)

    for digits in "123", "456", "123", "456":
        plan = desk.add(*(each.replace("{}", digits) for each in (text, file_name, account)))

    assert desk.book["open"] == {symbol: 2 * n for symbol, n in one.book["open"].items()}
    assert desk.book["cash"] == pytest.approx(2 * one.book["cash"], abs=0.02)
    assert ids <= set(desk.journal.fills)
    assert (plan.added, plan.completed, plan.assumed, plan.skipped) == ([], [], [], [])


def test_a_split_in_two_accounts_has_one_ratio():
    rows = "04/01/2026,Stock Split,KO,,40,,,", "03/05/2026,Buy,KO,,40,$60,,-2400"
    desk = Desk()
    for name in "ira", "margin":
        desk.add(export("schwab", *rows), "", name)

    [trade] = desk.journal.open_trades
    assert (desk.book["open"], [ratio for _, ratio in trade.splits]) == ({"KO": 160}, [2])


def test_a_date_in_a_files_name_is_no_account():
    desk = Desk()
    for name in "Z12345678", "Z12345678 (1)", "20260601", "2026", "Z123456782":
        desk.add(schwab(LOT), f"History_for_Account_{name}.csv")

    assert desk.book == Desk(schwab(LOT)).book


def test_naming_both_files_adds_a_fill_that_was_taken_as_the_numbered_accounts():
    desk, numbered = Desk(), "IRA_XXX123_Transactions_20260601.csv"
    for names in (numbered, ""), ("", "roth"), (numbered, "ira"), ("", "roth"):
        desk.add(schwab(LOT), *names)

    assert list(desk.book["open"].values()) == [2]


async def test_a_mistyped_account_name_doubles_nothing(bus):
    await imported(bus, schwab(LOT), account="Roth IRA")

    assert (await imported(bus, schwab(LOT), account=" roth  ira")).added == 0
    with pytest.raises(UserError, match='already in the account "roth ira"'):
        await imported(bus, schwab(LOT), account="Roth")
    confirmed = await imported(bus, schwab(LOT), account="Roth", is_new_account=True)
    assert confirmed.added == 1
    assert 'also in the account "roth ira"' in confirmed.summary


async def test_the_report_names_what_it_assumed_and_what_the_file_lacks(bus):
    first, again = [await imported(bus, schwab(LOT)) for _ in range(2)]

    assert "Taken as" not in first.summary
    assert "Bought 1 AAPL" in again.summary
    assert "--account" in again.summary
    assert "no fees" in (await imported(bus, sample("webull"))).summary


def test_an_order_and_its_executions_are_counted_once_in_any_order():
    order = export(
        "ibkr_activity", 'Trades,Data,Order,Stocks,USD,KO,"2026-03-05, 11:00:01",40,68.25,,-2730,-2'
    )
    one, two = (1, "110001", 10, 68.1), (2, "113005", 30, 68.3)

    for files in (flex(one, two), order), (order, flex(one, two)), (flex(one), order, flex(two)):
        assert Desk(*files, *files).book == {"open": {"KO": 40}, "cash": -2732}


def test_identical_fills_stay_as_many_as_can_be_known():
    buy = ("03/10", "Buy to Open", 1, 4)
    ten, eleven = "2026-03-10T10:00:00-0400", "2026-03-10T11:00:00-0400"

    for files in (
        (schwab(buy, buy), schwab(buy)),
        (schwab(buy), schwab(buy, buy)),
        (tasty(ten), tasty(eleven), tasty(eleven, ten)),
        (tasty(ten, order=1), tasty(ten, order=2)),
        (tasty(ten, ten), resaved(tasty(ten, ten))),
    ):
        assert Desk(*files, *files).book == {"open": {CALL: 2}, "cash": -802}
    assert Desk(flex((1, "110001", 5, 68)), flex((2, "110001", 5, 68))).book["open"] == {"KO": 10}


def test_a_time_whose_zone_was_lost_matches_even_across_midnight():
    tokyo = tasty("2026-03-11T02:15:07+0900")

    assert Desk(tokyo, resaved(tokyo)).book == Desk(resaved(tokyo), tokyo).book == Desk(tokyo).book


def test_a_close_with_no_opening_is_listed_until_the_earlier_file_comes():
    later = schwab(("03/12", "Sell to Close", 2, 5), ("03/11", "Buy to Open", 1, 4))
    desk = Desk(later)

    [(line, reason)] = desk.plan.skipped
    assert (line, desk.book["open"]) == (2, {CALL: 1})
    assert "AAPL 21 Jan 2028 250 call, which has no opening" in reason
    desk.add(schwab(("03/10", "Buy to Open", 1, 4)))
    assert desk.add(later).skipped == []
    assert desk.book == {"open": {}, "cash": 197}


def test_one_broker_does_not_close_or_repeat_what_another_holds():
    desk = Desk(tasty("2026-03-10T10:00:00-0400"))

    assert len(desk.add(schwab(("03/11", "Sell to Close", 1, 5))).skipped) == 1
    desk.add(schwab(("03/10", "Buy to Open", 1, 4)))
    assert desk.book == {"open": {CALL: 2}, "cash": -802}


def test_a_long_at_one_broker_and_a_short_at_another_close_separately():
    sold = schwab(("03/12", "Buy to Close", 1, 3), ("03/11", "Sell to Open", 1, 5))

    desk = Desk(tasty("2026-03-10T10:00:00-0400"), sold)

    assert desk.book == {"open": {CALL: 1}, "cash": -401 + 198}
    assert [trade.profit_usd for trade in desk.journal.trades] == [-1, 198]


async def test_an_entry_that_one_broker_closed_is_no_opening_for_another(bus):
    await enter(bus, (CALL, 1, 4), at="2026-03-02 11:00")
    await imported(bus, schwab(("03/03", "Sell to Close", 1, 5)))

    row = "3/4/2026,,,AAPL,AAPL 1/21/2028 Call $250.00,STC,1,$5.00,$499.95"
    result = await imported(bus, export("robinhood", row))

    assert (result.added, len(result.skipped)) == (0, 1)


async def test_a_removed_or_corrected_fill_does_not_come_back(bus):
    text = schwab(("03/09", "Buy to Open", 1, 5), ("03/06", "Buy to Open", 1, 4))
    await imported(bus, text)
    first, second = (await read_journal(bus)).fills
    await remove_fills(bus, Caller(TRADER), [first])
    await correct_fill(bus, Caller(TRADER), second, quantity=3, price=6)

    again = await imported(bus, text)

    assert (again.added, again.known) == (0, 2)
    assert (await read_journal(bus)).cash_usd == -1801


async def test_partial_fills_replace_the_entry_and_keep_its_card_note_and_stop(bus, clock):
    card = await card_for(bus, a_signal("AAPL", "BULLISH"), taken=False)
    clock.advance(days=300)
    [before] = (await enter(bus, (CALL, 3, "4.10"), signal_id=card)).trades
    await note_trade(bus, Caller(TRADER), before.id, "breakout")
    await move_stop(bus, Caller(TRADER), before.id, 240)

    buys = ("03/10", "Buy to Open", 2, 4.15), ("03/10", "Buy to Open", 1, 4.05)
    result = await imported(bus, schwab(*buys))

    [trade] = (journal := await read_journal(bus)).trades
    assert (trade.id, trade.signal_id, trade.note, trade.stop) == (before.id, card, "breakout", 240)
    assert (result.replaced, journal.holdings, journal.cash_usd) == (1, {CALL: 3}, -1237)


@pytest.mark.parametrize(
    ("entries", "held"),
    [
        ([(1, 4, "03-10"), (1, 4, "03-10")], 2),  # Two entries for one fill.
        ([(2, 4, "03-11")], 2),  # Typed the next morning.
        ([(2, 4, "03-10"), (2, 4, "03-10")], 4),
        ([(2, 4, "03-09")], 4),
        ([(2, 5, "03-10")], 4),
        ([(3, 4, "03-10")], 5),
    ],
)
async def test_only_entries_that_match_are_replaced(bus, clock, entries, held):
    clock.advance(days=300)
    for quantity, price, day in entries:
        await enter(bus, (CALL, quantity, price), at=f"2026-{day} 11:00")

    first, _ = [await imported(bus, schwab(("03/10", "Buy to Open", 2, 4))) for _ in range(2)]

    assert (await read_journal(bus)).holdings == {CALL: held}
    assert ("counts twice" in first.summary) == (entries in ([(2, 5, "03-10")], [(3, 4, "03-10")]))


OPENED, CLOSED = ("03/02", "Buy to Open", 2, 4), ("03/10", "Sell to Close", 2, 3)


@pytest.mark.parametrize("day", ["03-10", "03-11"])
async def test_the_brokers_close_replaces_the_same_close_at_another_price(bus, clock, day):
    clock.advance(days=300)
    await imported(bus, schwab(OPENED))
    await enter(bus, (CALL, -2, "2.50"), at=f"2026-{day} 11:00")

    result = await imported(bus, schwab(CLOSED, OPENED))

    [trade] = (await read_journal(bus)).trades
    assert (result.replaced, result.skipped, trade.open, trade.profit_usd) == (1, (), False, -202)


async def test_a_later_close_of_what_is_still_held_is_kept(bus, clock):
    clock.advance(days=300)
    await imported(bus, schwab(OPENED))
    await enter(bus, (CALL, -1, 5), at="2026-03-11 11:00")

    await imported(bus, schwab(("03/10", "Sell to Close", 1, 3), OPENED))

    assert [trade.profit_usd for trade in (await read_journal(bus)).trades] == [-2]


async def test_a_close_that_an_entry_blocks_names_that_entry(bus, clock):
    clock.advance(days=300)
    await imported(bus, schwab(OPENED))
    [entry] = (await enter(bus, (CALL, -2, 3), at="2026-03-09")).added

    [skipped] = (await imported(bus, schwab(CLOSED, OPENED))).skipped

    assert entry.id in skipped.reason


@pytest.mark.parametrize(("day", "price"), [("03-03", "4.05"), ("03-20", "4")])
async def test_an_entry_that_may_count_twice_is_named_whichever_comes_first(bus, clock, day, price):
    clock.advance(days=300)
    [first] = (await enter(bus, (CALL, 2, price), at=f"2026-{day}")).added

    result = await imported(bus, schwab(OPENED))
    second = await enter(bus, (CALL, 2, price), at=f"2026-{day}")

    assert result.doubtful == (first,)
    assert f"resembles {second.added[0].id}" in second.lines[-1]


async def test_a_spread_entered_at_one_net_price_is_replaced_by_its_legs(bus, clock):
    clock.advance(days=300)
    await enter(bus, (LONG, 2), (SHORT, -2), net_price="7.85")

    result = await imported(bus, sample("tastytrade"))

    assert result.replaced == 2
    assert float((await read_journal(bus)).cash_usd) == EXPECTED["tastytrade.csv"]["cash"]


@pytest.mark.parametrize("taken", [True, False])
async def test_an_import_replaces_a_summary_from_committee_fill(bus, taken):
    card = await card_for(bus, a_signal("AAPL", "BULLISH"), taken=taken)
    await record_fill(bus, Caller(TRADER), card, 4, None, 2, False)

    result = await imported(bus, schwab(("03/10", "Buy to Open", 2, 4)))

    [trade] = (await read_journal(bus)).trades
    assert (result.replaced, trade.is_summary, trade.signal_id) == (1, False, card)


@pytest.mark.parametrize(
    ("side", "days", "is_linked"),
    [("BULLISH", 0, True), ("BEARISH", 0, False), ("BULLISH", -1, False), ("BULLISH", 30, False)],
)
async def test_an_opening_links_to_the_take_that_it_followed(bus, side, days, is_linked):
    card = await card_for(bus, a_signal("AAPL", side))

    result = await imported(bus, schwab((f"{NOW + timedelta(days):%m/%d}", "Buy to Open", 2, 4)))

    [trade] = (await read_journal(bus)).trades
    assert (trade.signal_id == card, result.linked) == (is_linked, is_linked)


async def test_two_imports_at_once_add_a_large_file_once(bus):
    text = schwab(*[("03/10", "Buy to Open", 1, 4)] * 1200)

    results = await asyncio.gather(imported(bus, text), imported(bus, text))

    assert sorted(each.added for each in results) == [0, 1200]
    assert (await read_journal(bus)).holdings == {CALL: 1200}


async def test_no_account_number_is_kept(bus):
    damaged = sample("fidelity").replace("06/02/2026,", "").replace("YOU SOLD OP", "Z00000000 OP")
    texts = damaged, sample("ibkr_flex"), sample("ibkr_activity"), sample("thinkorswim")

    results = [await imported(bus, text) for text in texts]

    assert len(results[0].skipped) == 4
    kept = repr([results, await bus.trail(JOURNAL_TRAIL)])
    assert not any(number in kept for number in ("Z0000000", "U0000000", "0000SCHW"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no header that is known"),
        (b"Date,Ticker,Shares,Price\n2026-03-10,KO,1,68\n", "no header that is known"),
        (b"PK\x03\x04\x00\x00\x81", "is not text"),
        (b" " * (MAX_IMPORT_BYTES + 1), "over the limit of 16,384 KiB"),
    ],
    ids=["empty", "unknown", "binary", "large"],
)
async def test_a_file_that_is_no_export_is_refused_with_the_cause(bus, data, cause):
    with pytest.raises(UserError, match=cause):
        await import_file(bus, Caller(TRADER), data)


def test_the_command_reports_what_it_added_and_skipped(tmp_path, redis_url, namespace):
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    (late := tmp_path / "late.csv").write_text(between("schwab", 6, 6), "utf-16")

    text = committee("import", late, **env).stdout
    found = committee_json("import", FOLDER / "schwab.csv", **env)

    assert text.startswith("Skipped line 2: it closes KO, which has no opening")
    assert [found[key] for key in ("broker", "added", "known", "skipped")] == ["schwab", 13, 0, []]
