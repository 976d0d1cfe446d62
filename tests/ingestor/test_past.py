import json
from datetime import UTC, datetime

import pytest

from services.ingestor.parsing.past_alerts import read_past
from tests.builders import NOW

HEADINGS = "Alert ID,Ticker,Name,Description,Time,Webhook status\n"


def line(ticker, **more):
    return json.dumps({"ticker": ticker, "direction": "LONG", "price": 100} | more) + "\n"


def row(ticker, time, message=None):
    quoted = (message or line(ticker).strip()).replace('"', '""')
    return f'17,"BATS:{ticker}, 15m",Breakout,"{quoted}",{time},Webhook successfully delivered\n'


def read(text):
    alerts, bad_rows = read_past(text, NOW, None)
    return [(each.line, each.alert.ticker) for each in alerts], dict(bad_rows)


def test_unsorted_lines_run_in_the_order_in_which_they_fired():
    text = line("B", timenow="2024-03-05T15:00:00Z") + line("A", timestamp=1709560800)
    text += line("C", timestamp="2024-03-05T10:30:00-05:00")

    assert read(text) == ([(2, "A"), (1, "B"), (3, "C")], {})


def test_bad_lines_are_listed_and_the_rest_run():
    text = line("A", time="2024-03-05T14:30:00Z") + '{"ticker": "B", "dir\n\n'
    text += line("C", timenow="2024-03-05T15:00:00Z") + line("D", timenow=NOW.isoformat())
    text += line("E", timenow="0001-01-01T00:00:00Z")

    alerts, bad = read(text)

    assert (alerts, list(bad)) == ([(4, "C")], [1, 2, 5, 6])
    assert "the opening of the bar" in bad[1]
    assert bad[5] == bad[6] == "its time is not between 1990 and now"


def test_tradingviews_log_is_newest_first_even_within_one_second():
    text = HEADINGS + row("C", "2024-03-05T15:15:00Z")
    text += row("B", "2024-03-05T15:00:00.000Z") + row("A", "2024-03-05T15:00:00.000Z")

    assert read(text) == ([(4, "A"), (3, "B"), (2, "C")], {})


def test_a_logged_message_may_span_lines_and_use_the_ticker_column():
    text = HEADINGS + row("SPY", "2024-03-05T15:00:00Z", '{\n "side": "sell",\n "price": 5\n}')
    text += row("IWM", "2024-03-04T15:00:00Z", "IWM Crossing 200")

    alerts, bad = read(text)

    assert (alerts, list(bad)) == ([(2, "SPY")], [6])


def test_a_logged_alert_arrives_at_its_rows_time_and_keeps_its_own_firing_time():
    message = line("A", timenow="2024-03-05T14:00:00Z")
    [alert], _ = read_past(HEADINGS + row("A", "2024-03-05 15:00", message), NOW, None)

    assert alert.at == datetime(2024, 3, 5, 15, tzinfo=UTC)
    assert alert.alert.fired_at == datetime(2024, 3, 5, 14, tzinfo=UTC)


def test_a_stray_quote_costs_only_its_own_row():
    text = HEADINGS + '17,"BATS:A, 15m",Breakout,"cut off,2024-03-06T15:00:00Z\n'

    alerts, bad = read(text + row("B", "2024-03-05T15:00:00Z"))

    assert (alerts, list(bad)) == ([(3, "B")], [2])


@pytest.mark.parametrize(
    ("time", "cause"), [("2024-03-05", "is not like"), ("03/05/2024 15:00", "may be"), ("", "Time")]
)
def test_a_logged_time_is_never_guessed(time, cause):
    alerts, bad = read(HEADINGS + row("A", time))

    assert not alerts
    assert cause in bad[2]


def test_a_log_saved_by_a_spreadsheet_reads_like_the_export():
    text = "My alerts\n\nTIME;Ticker;Description\n25.03.2024 15:00;NYSE:F, 1D;side=buy price=12\n"
    text += ";;\n05.03.2024 15:00;NYSE:GM, 1D;side=sell price=40\n"

    assert read(text) == ([(6, "GM"), (4, "F")], {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [("\n", "is empty"), ("Date,Open\n2024-03-05,1\n", "no heading for Description, Time")],
)
def test_another_kind_of_file_is_refused_whole(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_there_is_a_limit_on_rows():
    with pytest.raises(ValueError, match="has 100,001 rows, which is over the limit of 100,000"):
        read("[" + "0," * 100_000 + "0]")
