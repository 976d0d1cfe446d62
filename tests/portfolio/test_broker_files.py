"""The variations of each broker's export."""

import re

import pytest

from shared.core.errors import UserError
from shared.portfolio.brokers.reader import read_statement
from tests.portfolio.exports import EXPECTED, Desk, export, rows_of, sample, written

SPX = "SPXW260410P06500000"
HISTORY = "\nAccount Trade History\n"


def without(*names):
    def change(text):
        rows = rows_of(text)
        header = next(row for row in rows if names[0] in row)
        dropped = {header.index(name) for name in names}
        return written([[c for n, c in enumerate(row) if n not in dropped] for row in rows])

    return change


def replacing(*pairs):
    def change(text):
        for old, new in zip(pairs[::2], pairs[1::2], strict=True):
            text, count = re.subn(old, new, text, flags=re.MULTILINE)
            assert count, old
        return text

    return change


def swapped(first, second, start):
    def change(text):
        rows = rows_of(text)
        for row in rows[start:]:
            if len(row) > second:
                row[first], row[second] = row[second], row[first]
        return written(rows)

    return change


ORDER = r"^(Trades,Data,)Order(.*)$"
GERMAN = "Kategorie,Währung,Symbol,Datum/Zeit,Menge,T.-Kurs,Schlussk.,Erlös,Prov./Gebühr,Basis"
VARIATIONS = {
    "tastytrade of 2024": without("Total"),
    "tastytrade of 2023": without("Total", "Sub Type", "Currency"),
    "schwab with a title, commas and a total": lambda text: (
        '"Transactions for account XXXX-1234 as of 12/01/2026"\n'
        + text.replace("\n", ",\n")
        + 'Transactions Total,"","","","","","","$12280.51",'
    ),
    "schwab with price before quantity": swapped(4, 5, 0),
    "schwab with prices under Quantity": lambda text: re.sub(
        r'"(\d+)","(\$[\d.]+)"', r'"\2","\1"', text
    ),
    "schwab with a line break in a cell": replacing("COCA COLA", "COCA\nCOLA"),
    "thinkorswim with weeklys and a prefix": replacing(
        "BOT \\+2 AMD 100", "tIP BOT +2 AMD 100 (Weeklys)", "@4.10", "@4.1"
    ),
    "thinkorswim with the former expiry": replacing(
        "Removed due.*P150", "REMOVAL OF OPTION DUE TO EXPIRATION -2 AMD 100 17 APR 26 150 PUT"
    ),
    "thinkorswim with a row for the assigned option": replacing(
        "^(5/16/26,01:20:00),EXP",
        r"\1,RAD,,Removed due to Assignment PUT INTEL $35: 1.0 .INTC260515P35,,,,\n\g<0>",
    ),
    "thinkorswim with AUTO and other seconds": replacing(
        "TO (OPEN|CLOSE)", "AUTO", "26 13:31:05", "26 13:30:58"
    ),
    "thinkorswim with no trade history": lambda text: text.partition(HISTORY)[0],
    "thinkorswim with a deposit and positions": replacing(
        "^3/5/26",
        r"3/4/26,01:00:00,EFN,,CLIENT REQUESTED ELECTRONIC FUNDING,,,500.00,1\n\g<0>",
        r"\Z",
        "Equities\nSymbol,Description,Qty,Trade Price\nKO,COCA COLA,+25,68.25\n",
    ),
    "ibkr_flex with other names": replacing('"DateTime"', '"Date/Time"', "Buy/Sell", "BuySell"),
    "ibkr_flex with few columns": without("Proceeds", "NetCash", "Buy/Sell", "LevelOfDetail"),
    "ibkr_flex with only the date": without("DateTime"),
    "ibkr_flex with the day first": replacing(r"2026(\d\d)(\d\d);", r"\2/\1/2026;"),
    "ibkr_flex with markers and other tables": replacing(
        r"\A",
        '"BOF","U0000000","Q","2","20260101"\n"BOS","TRNT","Trades"\n',
        r"\Z",
        '"MSG","Done"\n"EOS","TRNT","13","0"\n"Symbol","Date/Time","Amount"\n"KO","20260401","21"\n',
    ),
    "ibkr_flex with orders and lots": replacing(
        '^(.*)"EXECUTION"$', r'\1"ORDER"\n\g<0>\n\1"CLOSED_LOT"'
    ),
    "ibkr_activity with executions and lots": replacing(ORDER, r"\g<0>\n\1Trade\2\n\1ClosedLot\2"),
    "ibkr_activity with only executions": replacing(ORDER, r"\1Trade\2"),
    "ibkr_activity with an account": replacing(
        "Currency,Symbol", "Currency,Account,Symbol", "^(Trades,.*?,USD)", r"\1,U0000000"
    ),
    "ibkr_activity in German": replacing(
        "Asset Category.*Basis", GERMAN, "^Trades", "Transaktionen", "Stocks", "Aktien"
    ),
    "ibkr_activity with open positions": replacing(
        "^Deposits & Withdrawals,Header",
        "Open Positions,Header,DataDiscriminator,Asset Category,Currency,Symbol,Open,Quantity,Mult,"
        "Cost Price,Cost Basis,Close Price,Value,Unrealized P/L,Unrealized P/L %,Code\n"
        r"Open Positions,Data,Summary,Stocks,USD,KO,-,25,1,68,1706,71,1775,69,4,\n\g<0>",
    ),
    "fidelity with no account or ($)": lambda text: without("Account", "Account Number")(
        text.replace(" ($)", "")
    ),
    "fidelity with quantity first": swapped(7, 8, 0),
    "fidelity with other dates": replacing("May-15-2026", "2026-05-15", "Apr-17-2026", "04-17-26"),
    "fidelity with a money market fund": replacing(
        "^03/02/2026", r"03/31/2026,I,Z,REINVESTMENT (SPAXX),SPAXX,,Cash,1,2.5,,,,-2.5,\n\g<0>"
    ),
    "robinhood with an exercise's wording": replacing("1 INTC Option", "1 INTC Options", "2S", "2"),
    "webull of 2022": replacing("AAPL280121C00250000", "AAPL 01/21/2028 00:00:00 EST Call $250.00"),
    "webull with a part-filled order": replacing("Buy,Filled,3,3", "Buy,Cancelled,3,5"),
}


@pytest.mark.parametrize("variation", VARIATIONS)
def test_a_variation_gives_the_same_book_and_matches_the_sample(variation):
    name = variation.split()[0]
    desk = Desk(VARIATIONS[variation](sample(name)))

    assert (desk.book, desk.plan.skipped) == (EXPECTED[f"{name}.csv"], [])
    assert desk.add(sample(name)).added == []
    assert desk.book == EXPECTED[f"{name}.csv"]


def tasty(*rows):
    """Each is a day, a type and subtype, an action, a symbol, a value and a quantity."""
    lines = (
        f"2026-{day}T16:00:00-0400,{kind},{action},{symbol},"
        f"Equity{' Option' * (len(symbol) > 6)},,{value},{count},,--,0"
        for day, kind, action, symbol, value, count in rows
    )
    return export("tastytrade", *lines)


def activity(*rows):
    return export("ibkr_activity", *(f"Trades,Data,Order,Stocks,USD,{row}" for row in rows))


BOOKS = {
    "a split": (
        tasty(
            ("04-02", "Receive Deliver,Forward Split", "BUY_TO_OPEN", "KO", -900, 20),
            ("04-02", "Receive Deliver,Forward Split", "SELL_TO_CLOSE", "KO", 900, 10),
            ("04-01", "Trade,", "BUY_TO_OPEN", "KO", -700, 10),
        ),
        {"KO": 20},
        -700,
    ),
    "a rename": (
        tasty(
            ("04-02", "Receive Deliver,Symbol Change", "BUY_TO_OPEN", "META", -700, 10),
            ("04-02", "Receive Deliver,Symbol Change", "SELL_TO_CLOSE", "FB", 700, 10),
            ("04-01", "Trade,", "BUY_TO_OPEN", "FB", -700, 10),
        ),
        {"META": 10},
        -700,
    ),
    "a cash settlement": (
        tasty(
            ("04-10", "Receive Deliver,Cash Settled Assignment", "", SPX, -1200, 1),
            ("04-10", "Receive Deliver,Assignment", "", SPX, 0, 1),
            ("04-01", "Trade,", "SELL_TO_OPEN", SPX, 500, 1),
        ),
        {},
        -700,
    ),
    "an exercise": (
        export(
            "schwab",
            "04/17/2026,Buy,KO,,100,$60.00,,-$6000.00",
            "04/17/2026,Exchange or Exercise,KO 01/21/2028 60.00 C,,-1,,,",
            "04/01/2026,Buy to Open,KO 01/21/2028 60.00 C,,1,$9.00,$0.66,-$900.66",
        ),
        {"KO": 100},
        -6900.66,
    ),
    "a rounded price, a fraction and a class of shares": (
        export("schwab", "04/01/2026,Buy,BRK/B,,1000.5,$480.12,,-$480363.46"),
        {"BRK.B": 1000.5},
        -480363.46,
    ),
    "an index traded as SPX that expires as SPXW": (
        export(
            "thinkorswim",
            "4/9/26,10:00:00,TRD,,BOT +1 SPX 100 (Weeklys) 17 APR 26 6500 PUT @.45,,-0.65,-45.00,",
            "4/18/26,01:00:00,RAD,,Removed due to Expiration PUT: EXP: -1.0 .SPXW260417P6500,,,,",
        ),
        {},
        -45.65,
    ),
    "an iron condor with only its net price": (
        export(
            "thinkorswim",
            "4/9/26,10:00:00,TRD,,SOLD -1 IRON CONDOR KO 100 21 JAN 28 80/85/60/55 CALL/PUT @1.20,"
            ",-2.61,120.00,",
        ),
        {
            f"KO280121{leg}000": count
            for leg, count in {"C00080": -1, "C00085": 1, "P00060": -1, "P00055": 1}.items()
        },
        117.39,
    ),
    "a reversal, thousands and a rebate": (
        activity(
            'KO,"2026-03-05, 10:00:00","1,200",68,,-81600,0.35,,,,O',
            'KO,"2026-03-05, 11:00:00","-1,300",69,,89700,-1,,,,C;O',
        ),
        {"KO": -100},
        8099.35,
    ),
    "a corporate action": (
        activity('KO,"2026-03-05, 10:00:00",10,68,,-680,0,,,,O')
        + "Corporate Actions,Header,Report Date,Date/Time,Description,Quantity,Proceeds\n"
        + 'Corporate Actions,Data,,"2026-04-01, 20:25:00","KO(US1) Split 2 for 1 (KO, COKE)",10,0',
        {"KO": 20},
        -680,
    ),
    "a company called Total": (
        export("webull", "Total SE,TTE,Buy,Filled,5,5,@60,60,DAY,,03/03/2026 10:02:11 EST"),
        {"TTE": 5},
        -300,
    ),
}


@pytest.mark.parametrize("case", BOOKS)
def test_less_usual_rows_give_the_right_book(case):
    text, held, cash = BOOKS[case]

    desk = Desk(text, text)

    assert (desk.book, desk.plan.skipped) == ({"open": held, "cash": cash}, [])
    assert not any(trade.lapsed for trade in desk.journal.trades)


def test_a_later_statement_supplies_the_fees_or_the_prices_that_one_section_lacks():
    cash, _, history = (whole := sample("thinkorswim")).partition(HISTORY)

    for files in (history, whole), (history, cash), (cash, history):
        desk = Desk(*files)
        assert desk.book == EXPECTED["thinkorswim.csv"]
        assert 50.35 in [float(fill.price) for fill in desk.journal.fills.values()]
        assert desk.add(whole).completed == []


@pytest.mark.parametrize(
    ("name", "row", "reason"),
    [
        ("schwab", "04/01/2026,Spin Off,KO,,5,,,", "the action Spin Off is not understood"),
        ("schwab", "04/01/2026,Journaled Shares,KO,,5,$60,,", "moves a holding with no trade"),
        ("schwab", "04/31/2026,Buy,KO,,5,$60,,-$300", "the date is not understood"),
        ("schwab", "04/01/2026,Buy,KO,,5,$60,,-$3", "not the quantity times the price"),
        ("schwab", "04/01/2026,Buy,KO,,NaN,$60,,-$300", "the quantity is missing"),
        ("schwab", "04/01/2026,Buy,912797GK7,,5,$60,,-$300", "the symbol is not"),
        ("schwab", "04/01/2026,Buy,KO,COKE, INC,5,$60,,-$300", "more cells than"),
        ("schwab", "04/01/2026,Expired,KO,,5,,,", "the symbol is not an option's"),
        ("schwab", "04/10/2026,Assigned,SPXW 04/10/2026 6500.00 P,,1,,,", "cash settlement"),
        ("schwab", "one,two,three,four,five,six", "is not understood"),
        ("robinhood", '4/1/2026,,,KO,"Stray,Buy,5,$60,($300)', "is not understood"),
        ("thinkorswim", "4/9/26,10:00:00,TRD,,BOT +1 1/2 CUSTOM KO @1,,,-100,", "its legs are not"),
        ("ibkr_activity", "Trades,Data,Order,Stocks,EUR,SAP,2026-03-05,1,9,,-9,0", "US dollars"),
        ("ibkr_activity", "Trades,Data,Order,Futures,USD,ESH6,2026-03-05,1,9,,-9,0", "only stocks"),
        ("ibkr_activity", "Trades,Data,Order,,USD,KO,2026-03-05,-2,9,,18,0,,,,C;O", "no opening"),
    ],
)
def test_a_row_that_is_not_understood_is_listed_and_not_guessed(name, row, reason):
    desk = Desk(export(name, row))

    [skipped] = desk.plan.skipped
    assert (skipped.line, reason in skipped.reason, desk.plan.added) == (2, True, [])


def test_dates_that_could_be_read_either_way_are_told_by_the_weekday_or_refused():
    def day(written):
        text = f"Symbol,TradeDate,Quantity,TradePrice\nKO,{written},1,68"
        return str(read_statement(text).fills[0].fill.at.date())

    assert day("05/04/2026") == day("04/05/2026") == "2026-05-04"  # 5 April is a Sunday.
    with pytest.raises(UserError, match="export them as yyyyMMdd"):
        day("03/04/2026")
