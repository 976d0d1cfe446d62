from datetime import UTC, date, datetime, timedelta

import pytest

from shared.config.rules import OptionRules, Rules
from shared.config.rules_file import overlay
from shared.core.errors import UserError
from shared.trading.option_expiries import expiry_window

TUESDAY = datetime(2026, 3, 10, 15, 0, tzinfo=UTC)
EVERY_DAY = [date(2026, 3, 1) + timedelta(days=n) for n in range(500)]


def days_out(hold, now=TUESDAY, listed=EVERY_DAY, **rules):
    fitting = expiry_window("stock", now, hold, OptionRules(**rules)).fitting(listed)
    return [(day - now.date()).days for day in fitting[:1] + fitting[1:][-1:]]


@pytest.mark.parametrize(
    ("hold", "days"), [("50m", [0, 7]), ("3d", [3, 19]), ("10d", [14, 63]), ("10w", [71, 251])]
)
def test_expiries_start_when_the_hold_ends(hold, days):
    assert days_out(hold) == days


def test_a_scalp_that_runs_past_the_close_gets_no_option_that_expires_today():
    assert days_out("50m", now=TUESDAY.replace(hour=19, minute=30))[0] == 1


def test_the_next_expiry_will_do_if_none_is_near_unless_the_rules_set_a_limit():
    monthlies = [date(2026, 3, 20), date(2026, 4, 17)]

    assert days_out("50m", listed=monthlies) == [10]
    assert days_out("50m", listed=monthlies, max_days=5) == []


def test_the_rules_set_the_days_but_the_option_still_outlasts_the_hold():
    assert days_out("3d", min_days=30, max_days=45) == [30, 45]
    assert days_out("10d", max_days=5) == []


@pytest.mark.parametrize(
    ("tables", "error"),
    [
        ({"options": {"min_days": 9, "max_days": 2}}, "min_days = 9, which is over max_days = 2"),
        ({"strategies": {"dip": {"min_delta": 0.9}}}, r"\[strategies.dip\] has min_delta = 0.9"),
        ({"options": {"kinds": []}}, "at least one kind"),
        ({"options": {"kinds": "condor"}}, '"debit_spread" or "long", not "condor"'),
        ({"options": {"min_delta": 30}}, "min_delta must be a number over 0 and up to 1"),
    ],
)
def test_option_rules_that_allow_nothing_are_refused(tables, error):
    with pytest.raises(UserError, match=error):
        overlay(Rules(), tables)
