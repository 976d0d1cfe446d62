import pytest

from services.replay.backtest import save_run
from services.replay.record import RECORD_FILE, read_folder, record_of_run
from shared.core.errors import UserError
from tests.replay.past import made_up_past
from tests.replay.runs import backtest

RULES = """
[risk]
account_size = 50000
[weights]
take_edge = 3
[strategies.dip]
hold = "3d"
message = "dip in {ticker}"
sides = ["long"]
weights = { in_neutral = -1.5 }
"""


@pytest.fixture
async def saved(make_settings, tmp_path):
    """The record that was saved in `tmp_path`."""
    file, bars = made_up_past(days=1, a_day=6, tickers=2).save(tmp_path)
    (rules := tmp_path / "rules.toml").write_text(RULES)
    settings = make_settings(COMMITTEE_MARKET_DATA=bars, COMMITTEE_RULES=rules)
    run = await backtest(file, settings)
    save_run(run, [], settings.rules, RULES, tmp_path)
    return record_of_run(run.events, settings.rules, RULES, run.ended_at)


def test_a_folder_gives_back_its_events_and_rules(saved, tmp_path):
    assert saved.cards
    assert saved.grades
    assert read_folder(tmp_path) == saved


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda data: data[:-40], "is damaged"),
        (lambda data: data[: data.rindex(b"\n", 0, -1) + 1], r"it has \d+ of \d+ events"),
        (lambda data: data.replace(b'"version":1', b'"version":99', 1), "a newer version"),
    ],
)
def test_a_record_that_is_not_whole_is_refused(saved, tmp_path, change, cause):
    file = tmp_path / RECORD_FILE
    file.write_bytes(change(file.read_bytes()))

    with pytest.raises(UserError, match=cause):
        read_folder(tmp_path)


def test_a_folder_with_logs_only_says_how_to_get_a_record(tmp_path):
    with pytest.raises(UserError, match='run "committee backtest"'):
        read_folder(tmp_path)
