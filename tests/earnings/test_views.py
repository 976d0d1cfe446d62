import pytest

from services.cli import earnings
from shared.core.errors import UserError
from shared.views.earnings_study import Accuracy, Forecast, Score, quarters_of, score, summary
from tests.earnings.quarters import a_quarter, a_study


def test_the_baseline_knows_only_earlier_moves_in_whatever_order_they_were_studied():
    trail = [*a_quarter(9, -50.0), *a_study()]

    assert [each.baseline for each in quarters_of(trail)[:4]] == [
        None,
        None,
        Forecast("up", 6.0),
        Forecast("up", 5.0),
    ]


def test_both_are_scored_on_the_same_quarters_and_live_ones_apart():
    quarters = quarters_of([*a_study(), *a_quarter(4, 3.0)])

    assert score(quarters, live=False) == Score(
        2, Accuracy(2, 3.0), Accuracy(1, 7.0), "too few to tell"
    )
    assert score(quarters, live=True) == Score(
        1, Accuracy(0, 5.5), Accuracy(1, 1.5), "too few to tell"
    )


@pytest.mark.parametrize(
    ("count", "predicted", "reading"),
    [
        (21, -3.0, "too few to tell"),
        (22, -3.0, "the baseline leads"),
        (22, 3.0, "no clear difference"),
    ],
)
def test_nobody_leads_until_there_are_enough_quarters(count, predicted, reading):
    trail = [event for number in range(count) for event in a_quarter(number, 3.0, predicted)]

    assert score(quarters_of(trail), live=False).reading == reading


def test_a_skipped_quarter_that_is_finished_later_is_no_longer_skipped():
    [quarter] = quarters_of([*a_quarter(0, skipped="HTTP 429"), *a_quarter(0, 1.0, 2.0)])

    assert (quarter.skipped, quarter.feedback.lessons) == (None, ("Weigh guidance.",))


def test_the_fullest_summary_fits_whole_with_its_warning():
    trail = [e for n in range(40) for e in a_quarter(n, -12.3, -25.0, live=n > 21)]

    text = summary("ABCDEFGHIJKL", quarters_of([*trail, *a_quarter(40, skipped="No.")]))

    assert "may remember" in text
    assert "…" not in text
    assert len(text.encode()) <= 500


def test_the_command_prints_each_quarter_the_skips_and_the_warning(capsys):
    earnings.show("ACME", quarters_of(a_study()), None)

    text = " ".join(capsys.readouterr().out.split())
    assert "Jul 27, 2023 after the close -5.0% down -3.0% hit up +6.0% miss past" in text
    assert "Jan 25, 2024 - - down -2.5% up +4.5% live" in text
    assert "Skipped Apr 27, 2023: it has no press release" in text
    assert "may remember" in text


def test_a_ticker_and_an_accession_are_read_as_people_type_them_or_refused():
    study = earnings.parse_study(" $brk-b", False, "000104581024000262", None)

    assert (study.ticker, study.accession) == ("BRK.B", "0001045810-24-000262")
    with pytest.raises(UserError, match="is not a ticker"):
        earnings.parse_study("../A", False, None, None)
    with pytest.raises(UserError, match="is not an accession number"):
        earnings.parse_study("A", False, "12", None)
