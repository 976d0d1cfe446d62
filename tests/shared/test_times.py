from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

from shared.formats.times import show_date, show_day, show_time, show_time_from

NEW_YEAR_IN_LONDON = datetime(2026, 1, 1, 2, 5, tzinfo=UTC)


def test_a_day_is_shown_with_or_without_its_year():
    assert (show_day(date(2026, 3, 9)), show_date(date(2026, 3, 9))) == ("Mar 9", "Mar 9, 2026")


def test_the_day_of_a_moment_is_new_yorks():
    assert show_date(NEW_YEAR_IN_LONDON) == "Dec 31, 2025"


def test_a_moment_names_its_zone():
    assert show_time(NEW_YEAR_IN_LONDON) == "Wed Dec 31 21:05 ET"
    assert show_time(NEW_YEAR_IN_LONDON, zone=ZoneInfo("Europe/London")) == "Thu Jan 1 02:05 GMT"


def test_a_moment_of_another_year_says_which():
    that_night, next_day = NEW_YEAR_IN_LONDON, NEW_YEAR_IN_LONDON.replace(hour=12)

    assert show_time_from(NEW_YEAR_IN_LONDON, that_night) == "Wed Dec 31 21:05 ET"
    assert show_time_from(NEW_YEAR_IN_LONDON, next_day) == "Wed Dec 31, 2025, 21:05 ET"
