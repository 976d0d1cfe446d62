from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shared.formats.dates import AmbiguousDate, detect_day_first, read_date, read_time


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-20", "2026/3/20", "2026.03.20", "20260320", "2026‑03‑20", "'2026-03-20"),
        *("3/20/2026", "20/03/26", "20.03.2026", "20. 3. 2026", "46101", "2026-Mar-20"),
        *("Mar 20, 2026", "Friday, March 20th, 2026", "20-Mar-26", "20MAR2026", "Mar 20 '26"),
        *("2026-03-20T23:30:00-04:00", "3/20/2026 4:00:00 PM", "March 20, 2026 at 8:30 a.m. ET"),
    ],
)
def test_a_date_is_read_however_it_is_spelled(text):
    assert read_date(text) == date(2026, 3, 20)


@pytest.mark.parametrize(
    "text",
    [
        *("2026-03-20T13:30:00.000Z", "2026-03-20 09:30:00-04:00", "20 Mar 2026 19:00 GMT+0530"),
        *("3/20/26 9:30 AM EST", "1774013400", "1774013400000", "20.3.2026 7:00 p.m. UTC+530"),
    ],
)
def test_a_time_keeps_its_zone(text):
    assert read_time(text) == datetime(2026, 3, 20, 13, 30, tzinfo=UTC)


def test_a_time_with_no_zone_is_given_none():
    assert read_time("2026-03-20 12:05 AM").isoformat() == "2026-03-20T00:05:00"


def test_an_ambiguous_date_is_refused_with_both_meanings():
    with pytest.raises(AmbiguousDate, match="may be 2026-03-04 or 2026-04-03"):
        read_date("03/04/2026")


def test_day_first_applies_only_to_ambiguous_dates():
    assert read_date("03/04/2026", day_first=True) == date(2026, 4, 3)
    assert read_date("03/20/2026", day_first=True) == date(2026, 3, 20)


@pytest.mark.parametrize(
    "text",
    [
        *("", "soon", "2026-02-30", "Mar 2026", "03/20", "2026-03-20 25:00", "2026-03-20 9:30 XT"),
        *("1.5", "May", "32/01/26", "Mar 32 26", "2026-20-03", "2026-03-20 9:30 EST-5"),
        "2026-03-20 9:30 4:00",
    ],
)
def test_what_is_not_a_whole_date_is_refused(text):
    with pytest.raises(ValueError, match="is not a date"):
        read_time(text)


def test_one_unambiguous_date_decides_the_order_of_its_column():
    assert detect_day_first(["03/04/2026", "n/a", "13/04/2026 09:30"]) is True
    assert detect_day_first(["03/04/2026", "03/13/2026"]) is False
    assert detect_day_first(["03/04/2026", "2026-03-13", "13 Mar 2026"]) is None


def test_a_column_in_both_orders_is_refused():
    with pytest.raises(ValueError, match="'13/04/2026' has the day first and '04/14/2026'"):
        detect_day_first(["13/04/2026", "04/14/2026"])


@given(
    st.dates(date(1970, 1, 1), date(2068, 1, 1)),
    st.sampled_from(["%Y-%m-%d", "%m/%d/%y", "%d.%m.%Y", "%d-%b-%y", "%A, %B %d, %Y"]),
)
def test_any_date_is_read_back(day, form):
    assert read_date(day.strftime(form), day_first=form.startswith("%d")) == day
