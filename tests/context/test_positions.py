import json
from contextlib import suppress
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.context.book.markdown import read_lines
from services.context.book.positions import parse_book
from services.context.book.session_state import stated_defcons
from shared.core.errors import UserError
from tests.context.desk import HEADER, NVDA_CALL, SPY_PUT, session_state

TODAY = date(2026, 3, 10)
SAMPLES = Path(__file__).parents[1] / "cases" / "positions.jsonl"
CASES = [json.loads(line) for line in SAMPLES.read_text("utf-8").splitlines()]
SPY, NVDA = HEADER + SPY_PUT, HEADER + NVDA_CALL
NAMES = HEADER.splitlines(keepends=True)[0]
REPLY = f"```md\n## Active Positions\n{SPY}```\n"


def book(text, written_on=TODAY, today=None):
    return parse_book(read_lines(text), written_on, today or written_on)


def tickers(text):
    return [position.ticker for position in book(text).positions]


def table(header, *rows):
    return "\n".join(["## Active Positions", header, "|-" * header.count("|", 1) + "|", *rows])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_files_as_they_are_really_written(case):
    positions = book(case["text"]).positions

    keys = ("ticker", "type", "strike", "quantity", "avg_cost")
    assert [{key: getattr(each, key) for key in keys} for each in positions] == case["expect"]


@pytest.mark.parametrize(
    "heading",
    [
        "# ACTIVE POSITIONS",
        "#### Current Holdings:",
        "## 2. Open Options Positions — as of yesterday's close",
        "## Active Positions (market closed)",
        "## Positions",
        "## Positions (open)",
        "## My Portfolio (3)",
        "##Active Positions",
        "**Active Positions**",
        "Open positions:",
        "Active Positions",
        "Active Positions\n---",
        "# Trade log\n## Active Positions",
    ],
)
def test_the_section_is_found_under_any_usual_heading(heading):
    assert tickers(f"{heading}\n{SPY}\n## Closed Positions\n{NVDA}") == ["SPY"]


@pytest.mark.parametrize(
    "other",
    [
        "### Recently closed",
        "### Watchlist",
        "### Pending orders",
        "**Closed today**",
        "Closed:",
        "## Inactive Positions",
        "## Position Sizing",
        "## Open Positions (archived)",
        "## Archive\n### Active Positions",
    ],
)
def test_what_is_not_open_is_left_out(other):
    assert tickers(f"# Portfolio\n## Active Positions\n{SPY}\n{other}\n\n{NVDA}") == ["SPY"]


@pytest.mark.parametrize("account", ["### Sold puts", "### Closed-end funds", "### IRA"])
def test_an_account_after_a_closed_subsection_still_counts(account):
    text = f"## Active Positions\n### Closed\n{SPY}\n{account}\n{NVDA}"

    assert tickers(text) == ["NVDA"]


@pytest.mark.parametrize(
    "body",
    [
        f"As of 10:42\n{SPY}{NVDA_CALL}Nothing else is open.\n",
        NAMES + SPY_PUT + NVDA_CALL,
        NAMES + "|---|---|\n" + SPY_PUT + NVDA_CALL,
        NAMES + SPY_PUT + NVDA_CALL + "---\n",
        SPY + "\n" + NVDA_CALL,
        SPY + NVDA,
        SPY + "<!-- check this -->\n" + NVDA_CALL,
        "".join(f"    {line}\n" for line in (SPY + NVDA_CALL).splitlines()),
        "".join(f"> {line}\n" for line in (SPY + NVDA_CALL).splitlines()),
        "".join(f"{line.strip('| ')}\n" for line in (SPY + NVDA_CALL).splitlines()),
        f"\x1b[32m{SPY}\x1b[0m{NVDA_CALL}",
        f"<details>\n{SPY}{NVDA_CALL}</details>\n",
        f"| Cash | Buying power |\n|-|-|\n| $500 | $900 |\n\n{SPY}{NVDA_CALL}",
        f"{SPY}{NVDA_CALL}| | | | | | | Total | -$80 |\n| Cash | | | | | | 900 | |\n| | | |\n",
    ],
)
def test_an_untidy_table_reads_like_a_tidy_one(body):
    assert book(f"## Active Positions\n{body}") == book(session_state(SPY_PUT, NVDA_CALL))


@pytest.mark.parametrize(
    "gone",
    [
        NVDA_CALL.replace("NVDA", "~~NVDA~~"),
        NVDA_CALL.replace("NVDA", "<del>NVDA</del>"),
        NVDA_CALL.replace("NVDA", "~~NVDA").replace("230", "230~~"),
        f"~~{NVDA_CALL.strip()}~~\n",
        f"<!-- {NVDA_CALL} -->",
        f"\n<!--\n\n{NVDA}\n-->",
        NVDA_CALL.replace("| 1 |", "| 0 |"),
    ],
)
def test_a_row_that_is_struck_commented_out_or_sold_down_to_nothing_is_gone(gone):
    assert book(session_state(SPY_PUT, gone)) == book(session_state(SPY_PUT))


def test_a_struck_number_is_replaced_by_the_one_beside_it():
    (position,) = book(session_state(SPY_PUT.replace("| 2 |", "| ~~5~~ 2 |"))).positions

    assert position.quantity == 2


def test_a_chats_reply_is_read_as_the_file_that_it_wraps():
    read = book((SAMPLES.parent / "positions-in-a-chat-reply.md").read_text())

    assert [(each.ticker, each.type, each.strike, each.quantity) for each in read.positions] == [
        ("COST", "PUT", "1,020", 1)
    ]
    assert read.warnings == ()


@pytest.mark.parametrize(
    "wrapping",
    [
        "```\n{}```",
        "Here are your updated positions:\n\n~~~markdown\n{}~~~\nAnything else?",
        "# Portfolio\n````md\n{}\n```\nsome code\n```\n````",
        "I closed NVDA.\n```bash\nls\n```\n```markdown\n{}",
    ],
)
def test_a_wrapped_file_keeps_its_sections_and_its_defcon(wrapping):
    text = wrapping.format(f"DEFCON: RED\n## Active Positions\n{SPY}\n## Closed\n{NVDA}")

    assert book(text) == book("\n" + session_state(SPY_PUT))
    assert stated_defcons(read_lines(text)) == ["RED"]


def test_closed_trades_in_a_sections_code_block_are_left_out():
    assert tickers(f"## Active Positions\n```\n{SPY}\n### Closed\n{NVDA}```") == ["SPY"]


def test_a_table_in_a_code_block_counts_only_when_there_is_no_other():
    beside = book(session_state(SPY_PUT, f"\n```\n{NVDA}```\n"))
    alone = book(f"## Active Positions\n```markdown\n{NVDA}```\n")

    assert [each.ticker for each in beside.positions + alone.positions] == ["SPY", "NVDA"]
    assert "example" in beside.warnings[0]
    assert "code block" in alone.warnings[0]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("| AAPL | SHARES | 100 | 150.20 | 155 | +$480 |", "6 of the table's 8 cells"),
        ("| AMD | CALL | | 170 | 03/20 | 3 | 4.25 | 5.00 | +$225 |", "9 of the table's 8 cells"),
        ("| AMD | CALL | 170 | 03/20 | some | 4.25 | 5.00 | |", "'some' cannot be read"),
        ("| AMD | CALL | 170 | 03/20 | | 4.25 | 5.00 | |", "no quantity"),
        ("| AMD | SHARES | | | $5,000 | 4.25 | 5.00 | |", "a sum of money"),
        ("| the chip one | CALL | 170 | 03/20 | 3 | 4.25 | 5.00 | |", "not a ticker"),
        ("- AMD 170 calls, 3 of them", "not in a table"),
    ],
)
def test_a_malformed_row_is_skipped_with_a_warning_and_the_rest_are_read(row, cause):
    read = book(session_state(SPY_PUT, row + "\n", "\n", NVDA_CALL))

    assert [position.ticker for position in read.positions] == ["SPY", "NVDA"]
    (warning,) = read.warnings
    assert warning.startswith("Line 6 was skipped")
    assert cause in warning


@pytest.mark.parametrize(
    ("header", "row", "expected"),
    [
        ("| Symbol | Shares |", "| $brk-b | 10 sh |", ("BRK.B", "SHARES", 10)),
        ("| Symbol | Shares |", "| BRK_B | 10 |", ("BRK.B", "SHARES", 10)),
        ("| Symbol | Side | Qty |", "| NASDAQ:TSLA | Short | 5 |", ("TSLA", "SHARES", -5)),
        ("| Ticker | Type | Qty |", "| KO | short put | 2x |", ("KO", "SHORT PUT", -2)),
        ("| Ticker | Type | Direction | Qty |", "| KO | P | SHORT | 2 |", ("KO", "PUT", 2)),
        ("| Ticker | Qty | Cost |", "| VTI | 2,375 | 301,44 |", ("VTI", "SHARES", 2.375)),
        ("| Ticker | Qty | Notes |", "| NET | (3) | a | b |", ("NET", "SHARES", -3)),
    ],
)
def test_other_ways_to_write_a_position(header, row, expected):
    (position,) = book(table(header, row)).positions

    assert (position.ticker, position.type, position.quantity) == expected


def test_a_row_whose_status_is_closed_is_not_held():
    text = table("| Ticker | Qty | Status |", "| KO | 5 | Open |", "| BA | 5 | ✅ Closed |")

    assert tickers(text) == ["KO"]


@pytest.mark.parametrize(
    "text",
    [
        "## Active Positions\n\n(none)\n",
        "## Active Positions\n\n_No open positions._\n",
        "## Active Positions\n- None\n## Notes\n" + SPY,
        "**Open positions:** none",
        session_state(),
    ],
)
def test_a_book_is_flat_only_when_it_says_so(text):
    assert (book(text).positions, book(text).warnings) == ((), ())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no Active Positions section"),
        ("## Watchlist\n" + SPY, "no Active Positions section"),
        (f"Use this format:\n```\n## Active Positions\n{SPY}```", "no Active Positions section"),
        (f"## Archive\n```\n## Active Positions\n{SPY}```", "no Active Positions section"),
        (f"Was:\n{REPLY}\nNow:\n{REPLY}", "code blocks at lines 2 and 10 both list positions"),
        ("## Active Positions\n\nUpdating...\n", "no table"),
        ("## Active Positions\n\nNo positions changed since Monday\n", "no table"),
        ("## Active Positions\n" + SPY_PUT, "no Ticker and Qty columns"),
        (table("| Ticker | Note |", "| SPY | puts |"), "no Ticker and Qty columns"),
        (session_state("| (row cut off) |\n"), "no position could be read"),
    ],
)
def test_a_book_that_cannot_be_read_is_not_a_flat_one(text, cause):
    with pytest.raises(UserError, match=cause):
        book(text)


@pytest.mark.parametrize(
    ("written", "written_on", "expires_on"),
    [
        ("03/20", TODAY, "2026-03-20"),
        ("03/06", TODAY, "2026-03-06"),
        ("1/15", date(2026, 12, 20), "2027-01-15"),
        ("12/18", date(2027, 1, 5), "2026-12-18"),
        ("04/17", date(2025, 12, 20), "2026-04-17"),
        ("01/21", date(2026, 10, 1), "2028-01-21"),  # A Thursday in 2027, so it is a LEAPS.
        ("01/21", date(2027, 1, 12), "2027-01-21"),  # A daily option.
        ("06/18", TODAY, "2026-06-18"),  # The Thursday before a holiday.
        ("17/04", TODAY, "2026-04-17"),
        ("1.5.", TODAY, "2026-05-01"),
        ("4/2/26", TODAY, "2026-04-02"),
        ("Mar 20 (10 DTE)", TODAY, "2026-03-20"),
        ("20MAR26", TODAY, "2026-03-20"),
        ("Jan 2027", TODAY, "2027-01-15"),
        ("Jan '27", TODAY, "2027-01-15"),
        ("next week", TODAY, "None"),
    ],
)
def test_an_expiry_is_read_against_the_day_that_the_file_was_saved(written, written_on, expires_on):
    (position,) = book(session_state(SPY_PUT.replace("03/20", written)), written_on).positions

    assert (position.expiration, str(position.expires_on)) == (written, expires_on)


def test_a_row_expires_after_its_last_day_however_long_the_file_is_left():
    def on(today):
        return book(session_state(SPY_PUT), TODAY, today)

    assert not on(date(2026, 3, 20)).positions[0].expired
    assert on(date(2026, 12, 1)).positions[0].expired
    assert on(date(2026, 3, 21)).warnings == (
        "Line 5: SPY expired on Mar 20, 2026, and is not counted",
    )


@pytest.mark.parametrize(
    ("text", "levels"),
    [
        ("DEFCON: ORANGE", ["ORANGE"]),
        ("- **DEFCON:** 🟠 **orange** (was RED)", ["ORANGE"]),
        ("## 🚨 DEFCON ORANGE", ["ORANGE"]),
        ("## DEFCON\n\n🟠 Orange since Monday", ["ORANGE"]),
        ("> Current DEFCON level = 2 (ORANGE)", ["ORANGE"]),
        ("Bias: URSA | DEFCON: `ORANGE` | VIX: 29", ["ORANGE"]),
        ("| Key | Value |\n|-|-|\n| DEFCON | ORANGE |", ["ORANGE"]),
        ("| DEFCON | Bias |\n|-|-|\n| ORANGE | URSA |", ["ORANGE"]),
        ("DEFCON: ~~RED~~ ORANGE", ["ORANGE"]),
        ("DEFCON: YELLOW → ORANGE", ["ORANGE"]),
        ("DEFCON - ORANGE - no new size", ["ORANGE"]),
        ("DEFCON: GREEN\n\nDEFCON: RED", ["GREEN", "RED"]),
        ("If DEFCON: RED, sell everything", []),
        ("- DEFCON RED: no new longs", []),
        ("**DEFCON RED** — sell-off under way", ["RED"]),
        ("- DEFCON GREEN — full size\n- DEFCON RED — no longs", []),
        ("Previous DEFCON: RED", []),
        ("<!-- DEFCON: RED -->\n```\nDEFCON: RED\n```", []),
    ],
)
def test_the_defcon_line_is_distinguished_from_prose_about_defcon(text, levels):
    assert stated_defcons(read_lines(text)) == levels


def test_a_defcon_line_with_no_known_level_is_an_error_and_not_an_absence():
    with pytest.raises(UserError, match="line 2, 'DEFCON: REDD'"):
        stated_defcons(read_lines("# State\nDEFCON: REDD"))


holdings = st.fixed_dictionaries(
    {
        "Ticker": st.sampled_from(["SPY", "BRK.B", "F", "NET", "NA", "ON", "ALL"]),
        "Type": st.sampled_from(["CALL", "PUT SPREAD", "SHARES"]),
        "Qty": st.integers(-5000, 5000).filter(bool),
        "Avg Cost": st.integers(1, 500_000).map(lambda cents: cents / 100),
    }
)


@given(
    rows=st.lists(holdings, min_size=1, max_size=5),
    order=st.permutations(["Ticker", "Type", "Qty", "Avg Cost"]),
    mark=st.sampled_from(["", "**", "`", "_"]),
    delimited=st.booleans(),
)
def test_any_book_reads_back_however_its_table_is_laid_out(rows, order, mark, delimited):
    def line(cells):
        return "| " + " | ".join(f"{mark}{cell}{mark}" for cell in cells) + " |\n"

    def written(row):
        return row | {"Qty": f"{row['Qty']:,}", "Avg Cost": f"${row['Avg Cost']:,.2f}"}

    body = "".join(line(written(row)[name] for name in order) for row in rows)
    read = book(f"## Active Positions\n{line(order)}{'|-|-|-|-|' * delimited}\n{body}")

    assert [(p.ticker, p.type, p.quantity, p.avg_cost) for p in read.positions] == [
        (row["Ticker"], row["Type"], row["Qty"], row["Avg Cost"]) for row in rows
    ]


@given(st.lists(st.sampled_from([*"|\n-~*`#>:( ", "```", "<!--", "DEFCON"]) | st.text(max_size=6)))
def test_no_junk_below_a_row_crashes_the_reader_or_alters_the_row(junk):
    text = session_state(SPY_PUT, "\n", *junk)

    with suppress(UserError):
        stated_defcons(read_lines(text))
    assert book(text).positions[0] == book(session_state(SPY_PUT)).positions[0]


@pytest.mark.parametrize(
    ("expiry", "warned"),
    [
        ("10/16", True),
        ("Oct 16", True),
        ("10/16/2027", False),
        ("Oct 2027", False),
        ("3/19", False),
    ],
)
def test_a_far_expiry_with_no_year_is_warned_of(expiry, warned):
    warnings = book(session_state(SPY_PUT.replace("03/20", expiry)), date(2026, 12, 25)).warnings

    assert ["taken for Oct 16, 2027" in each for each in warnings] == [True] * warned
