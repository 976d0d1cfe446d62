from datetime import UTC, date, datetime, timedelta

import pytest
from msgspec.structs import replace

from services.auditor.attempt import find_grade
from services.auditor.decide import blocker
from shared.events.alerts import Override
from shared.events.base import Requester
from shared.events.outcomes import Levels
from shared.events.recommendations import Plan
from shared.market import open_market
from shared.market.bars import rescaled
from tests.auditor.bars import (
    BELL,
    LATER,
    QUIET,
    a_long,
    daily,
    graded,
    inputs_of,
    intraday,
    past,
    save,
)
from tests.builders import NOW, a_context, admitted, known, received, recommended

FIRST, SECOND, STOP = (100, 104, 99, 103), (103, 107, 102, 106), (100, 101, 97, 98)
ABOVE = (102, 103, 101, 102)
OPEN = datetime(2026, 3, 10, 13, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    ("rows", "result", "r", "days_held"),
    [
        pytest.param([QUIET, STOP], "LOSS", -1, 2, id="the stop"),
        pytest.param([FIRST, SECOND], "BIG_WIN", 2, 1, id="the second target earns no more"),
        pytest.param([FIRST, STOP], "WIN", 2, 1, id="a win stands when the stop is hit later"),
        pytest.param([FIRST, *[QUIET] * 9, SECOND], "WIN", 2, 1, id="day 11 is too late"),
        pytest.param([(100, 107, 97, 106)], "LOSS", -1, 1, id="both in one bar"),
        pytest.param([FIRST, (103, 107, 97, 100)], "WIN", 2, 1, id="second and stop in one bar"),
        pytest.param([(94, 105, 93, 104)], "LOSS", -3, 1, id="a gap past the stop"),
        pytest.param([(105, 105, 97, 98)], "WIN", 2.5, 1, id="a gap past the target comes first"),
        pytest.param([*[QUIET] * 9, ABOVE, STOP], "EXPIRED", 1, 10, id="ten days"),
    ],
)
def test_a_long_from_the_alerts_own_price(rows, result, r, days_held):
    grade = graded(a_long(), daily(*rows))

    assert (grade.result, grade.r, grade.days_held, grade.notes) == (result, r, days_held, ())


@pytest.mark.parametrize(
    ("price", "rows", "result", "r"),
    [
        pytest.param(102, [(102, 107, 101, 103)] * 10, "NOT_FILLED", None, id="never touched"),
        pytest.param(102, [(102, 105, 99, 101), STOP], "LOSS", -1, id="the high may come first"),
        pytest.param(102, [(102, 105, 99, 104), STOP], "WIN", 2, id="the close comes last"),
        pytest.param(99, [(99, 105, 99, 101), STOP], "WIN", 2, id="from below, entry comes first"),
        pytest.param(99, [(99, 105, 97, 105)], "LOSS", -1, id="the stop may come after"),
        pytest.param(102, [(99, 107, 99, 106)], "BIG_WIN", 2.5, id="a gap past the entry"),
        pytest.param(102, [(97, 107, 96, 106)], "LOSS", 0, id="a gap past entry and stop"),
        pytest.param(99, [(105, 107, 105, 106)], "NOT_FILLED", None, id="a gap past it all"),
    ],
)
def test_an_entry_away_from_the_price(price, rows, result, r):
    grade = graded(a_long(price=price, entry=100), daily(*rows))

    assert (grade.result, grade.r) == (result, r)


@pytest.mark.parametrize(
    ("entry", "rows", "result", "r"),
    [
        pytest.param(95, [QUIET] * 10, "NOT_FILLED", None, id="its target is no win"),
        pytest.param(106, [QUIET] * 10, "NOT_FILLED", None, id="its stop is no loss"),
        pytest.param(80, [QUIET] * 10, "NOT_FILLED", None, id="it is no 5-for-4 split"),
        pytest.param(95, [(100, 100, 95, 96), QUIET], "WIN", 2, id="touched later"),
        pytest.param(100.1, [(105, 106, 105, 106)], "WIN", 2.45, id="at the market"),
    ],
)
def test_an_alert_with_only_an_entry_is_filled_at_once_only_at_the_market(entry, rows, result, r):
    signal = a_long(
        price=entry, price_is_entry=True, entry=entry, stop=entry - 2, targets=(entry + 4,)
    )
    card = recommended(signal, at=BELL, plan=a_plan(entry, entry - 2, (entry + 4,)))

    for trail in ([], [received(signal, BELL), card]):
        grade = graded(signal, past() + daily(*rows), trail=trail)

        assert (grade.result, grade.r) == (result, r)


def test_the_finest_bar_around_an_alert_says_whether_it_was_at_the_market():
    stated = a_long(entry=100, fired_at=OPEN + timedelta(minutes=40), targets=(104,))
    signal = replace(stated, price_is_entry=True)
    day = past() + daily((100, 106, 100, 105), *[(105, 106, 104, 105)] * 10)
    finer = intraday(OPEN, (100, 105, 100, 105), *[(105, 106, 104, 105)] * 12)

    assert graded(signal, day).result == graded(stated, day, finer).result == "WIN"
    assert graded(signal, day, finer).result == "NOT_FILLED"
    assert "near 104.00" in graded(signal, day, finer).notes[0]


def test_a_lone_target_is_final_and_a_second_is_waited_for():
    bars = daily(FIRST)
    now = bars[0].closes_at

    assert graded(a_long(targets=(104,)), bars, now=now).known_at == now
    assert "at least a WIN" in graded(a_long(), bars, now=now).reason


def test_excursions_leave_out_what_may_have_come_after_the_stop():
    grade = graded(a_long(), daily((100, 101, 99, 100), (100, 103, 90, 91)))

    assert (grade.best_r, grade.worst_r) == (0.5, -1)


def test_a_bar_that_has_not_closed_is_not_missing():
    assert graded(a_long(), daily(STOP), now=NOW).kind == "open"


def test_a_missing_day_leaves_it_pending_unless_it_was_over_by_then():
    pending = graded(a_long(), daily(FIRST, None, SECOND))

    assert pending.kind == "bars"
    assert "missing for Mar 11, 2026; until then it is at least a WIN" in pending.reason
    assert graded(a_long(), daily(STOP, None, SECOND)).result == "LOSS"


@pytest.mark.parametrize(
    ("asset", "fired_at", "first", "ends_at"),
    [
        ("stock", "2025-11-13T21:00Z", date(2025, 11, 14), "2025-11-28T18:00Z"),  # A half day.
        ("crypto", "2025-11-13T21:00Z", date(2025, 11, 14), "2025-11-24T00:00Z"),
        ("future", "2026-03-09T23:00Z", date(2026, 3, 11), "2026-03-24T21:00Z"),  # On Tuesday.
    ],
)
def test_ten_trading_days_are_each_markets_own(asset, fired_at, first, ends_at):
    signal = a_long(asset=asset, fired_at=datetime.fromisoformat(fired_at))

    grade = graded(signal, daily(*[QUIET] * 13, first=first - timedelta(days=1), asset=asset))

    assert (grade.result, grade.known_at) == ("EXPIRED", datetime.fromisoformat(ends_at))


def test_a_stop_on_the_signals_own_day_is_a_loss_whatever_the_next_day_does():
    signal = a_long(price=562.61, stop=557, targets=(574,), fired_at=OPEN + timedelta(minutes=1))

    grade = graded(signal, daily((562, 564, 555, 560), (615.6, 620, 612, 618)))

    assert (grade.result, grade.r, grade.days_held) == ("LOSS", -1, 0)
    assert grade.known_at == BELL + timedelta(days=1)
    assert "own bar reached the stop" in grade.notes[0]


@pytest.mark.parametrize(
    ("price", "rows", "result", "r"),
    [
        pytest.param(100, [(95, 101, 94, 100), SECOND], "LOSS", -1, id="its open is no gap"),
        pytest.param(100, [(100, 107, 99, 100), STOP], "LOSS", -1, id="its high is no win"),
        pytest.param(100, [(100, 105, 99, 105), STOP], "WIN", 2, id="its close is a win"),
        pytest.param(100, [FIRST, (110, 111, 109, 110)], "BIG_WIN", 2, id="it may have left"),
        pytest.param(100, [QUIET, (110, 111, 109, 110)], "BIG_WIN", 5, id="it cannot have left"),
        pytest.param(102, [(102, 103, 97, 103), SECOND], "LOSS", -1, id="the entry and the stop"),
        pytest.param(102, [(99, 103, 99, 103), *[SECOND] * 10], "NOT_FILLED", None, id="its low"),
        pytest.param(102, [(102, 103, 99, 99), FIRST, SECOND], "BIG_WIN", 2, id="its close fills"),
        pytest.param(99, [(97, 99, 96, 99), FIRST, SECOND], "BIG_WIN", 2, id="under the entry"),
        pytest.param(99, [(99, 101, 99, 99), (99, 99, 97, 97)], "LOSS", -1, id="it may be filled"),
        pytest.param(102, [(102, 103, 99, 103), (94, 95, 93, 94)], "LOSS", -3, id="before a gap"),
        pytest.param(99, [(99, 101, 99, 99), (105, 105, 97, 97)], "NOT_FILLED", None, id="no win"),
    ],
)
@pytest.mark.parametrize("side", ["BULLISH", "BEARISH"])
def test_of_the_signals_own_daily_bar_only_the_stop_and_the_close_count(
    side, price, rows, result, r
):
    signal = a_long(price=price, entry=100, fired_at=NOW)
    if side == "BEARISH":
        signal = replace(signal, direction=side, price=200 - price, stop=102, targets=(96, 94))
        rows = [(200 - o, 200 - low, 200 - high, 200 - c) for o, high, low, c in rows]

    grade = graded(signal, daily(*rows))

    assert (grade.result, grade.r) == (result, r)
    assert grade.filled_at is None or grade.filled_at >= NOW


def test_a_loss_from_a_fill_that_the_signals_own_bar_may_hide_says_so():
    signal = a_long(price=99, entry=100, fired_at=NOW)

    grade = graded(signal, daily((99, 101, 99, 99), (99, 99, 97, 97)))

    assert "own bar reached the entry" in grade.notes[0]


def test_finer_bars_clear_the_signals_own_day_only_as_far_as_they_go():
    signal, bars = a_long(fired_at=NOW), daily((100, 104, 97, 100), SECOND)

    def result(*rows):
        return graded(signal, bars, intraday(OPEN, STOP, QUIET, QUIET, *rows)).result

    assert result(*[QUIET] * 10) == "BIG_WIN"
    assert result(QUIET, None, None, FIRST, *[QUIET] * 6) == "LOSS"
    assert result(FIRST, None, None, *[QUIET] * 7) == "WIN"


def test_with_no_bar_for_the_signals_own_day_there_is_no_grade():
    pending = graded(a_long(fired_at=NOW), past() + daily(None, SECOND))

    assert (pending.kind, pending.reason) == ("bars", "bars are missing for Mar 10, 2026")


def test_a_market_that_closed_before_the_signal_has_no_day_missing():
    bars = [
        bar._replace(closes_at=bar.opens_at + timedelta(hours=1)) for bar in daily(STOP, SECOND)
    ]

    assert graded(a_long(fired_at=NOW), bars).result == "BIG_WIN"


def test_finer_bars_settle_the_days_that_they_cover_and_daily_ones_the_rest():
    tuesday = intraday(OPEN, STOP, QUIET, QUIET, FIRST, *[QUIET] * 9)
    part_of_wednesday = intraday(OPEN + timedelta(days=1), QUIET)
    bars = daily((100, 104, 97, 100), SECOND)

    grade = graded(a_long(fired_at=NOW), bars, tuesday + part_of_wednesday)

    assert (grade.result, grade.days_held, grade.notes) == ("BIG_WIN", 0, ())


@pytest.mark.parametrize("rows", [(FIRST, STOP), (STOP, SECOND)])
def test_the_intraday_bar_in_which_the_signal_fired_can_stop_it_but_its_high_is_no_win(rows):
    signal = a_long(fired_at=NOW + timedelta(minutes=1))

    assert graded(signal, [], intraday(NOW, *rows)).result == "LOSS"


def test_hours_that_are_missing_from_an_intraday_file_leave_it_pending():
    bars = intraday(OPEN, QUIET, None, None, SECOND, *[QUIET] * 9)

    assert graded(a_long(), [], bars).reason.startswith("bars are missing for Mar 10, 2026")


def test_levels_on_the_wrong_side_are_replaced_from_the_atr_at_that_time():
    grade = graded(a_long(stop=105, targets=(90,)), past() + daily((100, 120, 99, 110)))

    assert grade.levels == Levels(entry=100, stop=97, targets=(106, 109), source="atr")
    assert "wrong side" in grade.notes[0]


def test_a_signal_with_no_price_enters_at_the_next_open():
    bare = a_long(price=None, stop=None, targets=())

    grade = graded(bare, past() + daily((108, 109, 104, 105)))

    assert (grade.result, grade.fill, grade.exit) == ("LOSS", 108, 105)


def test_a_signal_with_no_price_is_not_stopped_before_its_entry():
    bare = a_long(price=None, stop=None, targets=(), fired_at=NOW)

    grade = graded(bare, past() + daily((100, 101, 90, 100), (100, 110, 99, 109)))

    assert (grade.result, grade.fill) == ("BIG_WIN", 100)


def test_with_no_stop_and_no_history_there_is_nothing_to_grade_against():
    assert graded(a_long(stop=None), past(days=5) + daily(STOP)).kind == "levels"


@pytest.mark.parametrize("factor", [1 / 2, 1 / 3, 2 / 3, 10])
def test_bars_that_were_adjusted_for_a_later_split_are_rescaled(factor):
    signal, bars = a_long(stop=None, targets=()), past() + daily((100, 110, 99, 108))

    grade = graded(signal, rescaled(bars, factor))

    assert (grade.result, grade.r, grade.levels.stop) == ("BIG_WIN", 2, 97)
    assert "split" in grade.notes[0]


def test_a_split_in_an_unadjusted_file_is_no_loss_but_a_crash_that_is_known_for_one_is():
    bars = past() + daily(QUIET, (50.5, 51, 50, 50))

    assert "leaps from 100.00 to 50.50 on Mar 11, 2026" in graded(a_long(), bars).reason
    assert graded(a_long(), bars, knows_splits=True).result == "LOSS"
    assert graded(a_long(), past() + daily((78, 80, 75, 76))).r == -11


@pytest.mark.parametrize("ratio", [11 / 10, 6 / 5, 5 / 4, 4 / 3])
def test_a_small_split_is_told_from_news_by_its_volume(ratio):
    def graded_with(volume):
        gap = [price / ratio for price in QUIET]
        return graded(a_long(), past((*QUIET, 1000)) + daily((*QUIET, 1000), (*gap, volume)))

    assert "as in a split" in graded_with(1000 * ratio).reason
    assert graded_with(5000).result == "LOSS"
    assert "If that was a split" in graded_with(5000).notes[0]


def test_with_no_volume_a_small_split_is_told_by_its_range_also_in_intraday_bars():
    split, news = (80, 80.8, 79.2, 80), (80, 83, 76, 78)

    assert graded(a_long(), past() + daily(split)).kind == "prices"
    assert graded(a_long(), past(), intraday(OPEN, *[split] * 13)).kind == "prices"
    assert graded(a_long(), past(), intraday(OPEN, split, *[news] * 12)).r == -10
    assert graded(a_long(), past() + daily(split), knows_splits=True).r == -10
    assert graded(a_long(), past() + daily(SECOND, split)).notes == ()


@pytest.mark.parametrize(("price", "r"), [(80, -10), (50, -25)])
@pytest.mark.parametrize("scale", [1, 1 / 4])  # A later split still rescales the file.
async def test_a_file_that_says_it_is_adjusted_settles_a_real_gap(tmp_path, clock, price, r, scale):
    bars = rescaled(past() + daily(QUIET, (price, price, price, price)), scale)
    file, inputs = save(tmp_path, "ACME", bars) / "ACME.csv", inputs_of(received(a_long(), BELL))
    market = open_market(tmp_path, clock)

    pending, *_ = await find_grade(inputs, market, LATER)
    file.write_text("Split-adjusted: yes\n" + file.read_text())
    grade, *_ = await find_grade(inputs, market, LATER)

    assert '"Split-adjusted: yes"' in pending.reason
    assert (grade.result, grade.r) == ("LOSS", r)


@pytest.mark.parametrize("ratio", [4, 5 / 4])
def test_an_earlier_split_does_not_inflate_the_atr(ratio):
    bars = rescaled(past()[:15], ratio) + past()[15:] + daily((100, 101, 90, 95))

    assert graded(a_long(stop=None), bars).levels.stop == 97


def test_a_cfd_that_was_held_while_its_index_was_closed_says_so():
    def notes(ticker):
        return graded(replace(a_long(), ticker=ticker, asset="index"), daily(QUIET, STOP)).notes

    assert "while its index is closed" in notes("US500")[0]
    assert notes("SPX") == ()


def test_bars_of_something_else_grade_nothing():
    assert graded(a_long(), rescaled(past() + daily(STOP), 0.57)).kind == "prices"


def a_plan(entry, stop, targets, source="alert"):
    sources = {"entry_source": source, "stop_source": "alert", "target_source": "alert"}
    return Plan(entry=entry, stop=stop, targets=targets, **sources)


def a_card(signal, entry=100, source="alert", at=BELL, quote=None, **fields):
    plan = a_plan(entry, 97, (105, 107, 109), source)
    context = a_context(quote=quote or known(entry, at=at))
    return recommended(signal, at=at, plan=plan, context=context, **fields)


def test_the_cards_levels_count_from_the_signal_and_changed_ones_from_their_revision():
    signal, soon = a_long(), BELL + timedelta(minutes=1)
    trail = [received(signal, BELL), a_card(signal, at=soon)]

    same = inputs_of(*trail, a_card(signal, at=NOW, revision=2))
    changed = inputs_of(*trail, a_card(signal, 102, "quote", at=NOW, revision=2))

    assert (same.starts_at, same.levels.targets) == (BELL, (105, 107))
    assert (changed.starts_at, changed.price, changed.levels.entry) == (NOW, 102, 102)


def test_an_entry_at_a_later_quote_starts_at_that_quote():
    signal = a_long(price=None)

    assert inputs_of(received(signal, BELL), a_card(signal, 102, "quote", NOW)).starts_at == NOW


def test_an_entry_at_yesterdays_close_has_to_be_touched():
    signal = a_long(price=None, fired_at=NOW)
    card = a_card(signal, source="quote", at=NOW, quote=known(100, at=BELL, status="stale"))

    grade = graded(signal, daily(*[ABOVE] * 11), trail=[received(signal), card])

    assert grade.result == "NOT_FILLED"


def test_a_review_starts_at_its_own_time_and_not_at_the_old_price():
    review = a_long(override=Override(by=Requester(surface="cli", user_id="me"), of="old"))

    inputs = inputs_of(received(review, NOW))

    assert (inputs.starts_at, inputs.price) == (NOW, None)


def test_a_signal_cannot_have_fired_after_it_arrived():
    assert inputs_of(received(a_long(fired_at=NOW), BELL)).starts_at == BELL


def test_a_card_is_waited_for_until_there_can_be_none():
    verdict = admitted(a_long())

    assert blocker(inputs_of(verdict), NOW).kind == "card"
    assert blocker(inputs_of(verdict), verdict.expires_at) is None


def test_a_listing_abroad_is_not_graded_on_the_us_ticker_of_that_name():
    abroad = replace(a_long(), foreign_venue="LSE")

    assert "LSE" in blocker(inputs_of(received(abroad)), NOW).reason
