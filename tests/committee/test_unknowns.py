from shared.events.contexts import Book
from tests.builders import a_regime, known, unknown
from tests.committee.builders import NOTHING_SET_UP, long, recommend


def test_full_context_has_no_unknowns():
    assert recommend().unknowns == ()


def test_facts_lost_to_one_cause_share_a_line():
    assert recommend(**NOTHING_SET_UP).unknowns == (
        "Quote, price history, sector, earnings dates and macro calendar unavailable: "
        "market data is off",
        "Positions unavailable: there is no positions file",
        "Market regime unavailable: it has never been measured",
    )


def test_a_fact_with_a_further_cause_still_shares_the_line():
    made = recommend(
        quote=unknown("market data is off"),
        macro_events=unknown("no calendar file lists any; market data is off"),
    )

    assert made.unknowns == (
        "Quote and macro calendar unavailable: market data is off; no calendar file lists any",
    )


def test_stale_and_incomplete_facts_give_their_reasons():
    made = recommend(
        regime=a_regime(status="stale", warnings=("the feed is down",)),
        macro_events=known((), note="one row has no date"),
    )

    assert made.unknowns == (
        "Macro calendar incomplete: one row has no date",
        "Market regime stale: the feed is down",
    )


def test_stock_facts_are_not_listed_as_unknown_for_a_coin():
    facts = dict.fromkeys(("sector", "ticker_events", "breakers"), unknown())

    assert recommend(long("BTCUSD", asset="crypto"), **facts).unknowns == ()


def test_rows_skipped_for_one_cause_share_a_line():
    warnings = [f"Line {number} was skipped: no quantity" for number in (4, 7, 9)]

    assert recommend(book=known(Book(warnings=(*warnings, "Line 5: no such date")))).unknowns == (
        "Positions file: Line 4 was skipped: no quantity (and 2 more like it)",
        "Positions file: Line 5: no such date",
    )


def test_a_file_full_of_errors_does_not_fill_the_card():
    warnings = tuple(f"Line {n} was skipped: {n}x is no quantity" for n in range(50))

    lines = recommend(book=known(Book(warnings=warnings))).unknowns

    assert len(lines) == 5
    assert "46 more warnings" in lines[-1]


def test_a_level_that_could_not_be_read_is_quoted():
    made = recommend(long(unread_levels={"stop": "2%"}))

    assert made.unknowns == ('Alert\'s stop could not be read: "2%" is not a plain price',)
