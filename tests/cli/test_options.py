"""`committee options`, as a process with a folder of quotes and no Redis."""

from datetime import datetime, timedelta

import pytest

from shared.events.options import Contract
from tests.builders import NOW
from tests.committee.option_builders import quoted
from tests.options.binomial import chain_csv, tree_price
from tests.processes import committee, committee_json

AT = ("--at", NOW.isoformat())
RULES = """
[risk]
account_size = 50000

[strategies.swing]
hold = "3d"
kinds = "credit_spread"
fee_usd = 0
"""


@pytest.fixture
def env(tmp_path):
    days = (NOW.date() - timedelta(n) for n in range(40, 0, -1))
    bars = "".join(f"{day},100,101,99,100\n" for day in days if day.weekday() < 5)
    (tmp_path / "AMD.csv").write_text(f"date,open,high,low,close\n{bars}")
    (tmp_path / "AMD.options.csv").write_text(chain_csv("AMD", (NOW, quoted())))
    (tmp_path / "rules.toml").write_text(RULES)
    return {"COMMITTEE_DATA_DIR": str(tmp_path), "COMMITTEE_MARKET_DATA": str(tmp_path)}


def test_the_dollars_can_be_reproduced_from_the_json_by_the_manuals_method(env):
    found = committee_json("options", "amd", "short", "--stop", "102", "--target", "95", *AT, **env)

    assert (found["price"], found["reason"]) == (100, None)
    assert found["chosen"] == found["candidates"][0]
    assert len(found["candidates"]) == 3
    for each in found["candidates"]:
        at, price = datetime.fromisoformat(each["valued_at"]), 0
        for leg in each["legs"]:
            expiry = datetime.fromisoformat(leg["expiry"]).date()
            contract = Contract(right=leg["right"], strike=leg["strike"], expiry=expiry)
            price += leg["quantity"] * tree_price(contract, 95, at, leg["exit_iv"])
            price -= (leg["ask"] - leg["bid"]) / 2
        expected = price * 100 - each["cost_usd"] - each["fees_usd"]
        assert each["at_target_usd"] == pytest.approx(expected, abs=2)
        assert 0 < each["contracts"] * each["max_loss_usd"] <= 500


def test_a_strategy_brings_its_rules_and_the_atr_sets_the_levels(env):
    said = committee("options", "AMD", "long", "--strategy", "Swing", *AT, **env).stdout

    assert said.startswith("AMD long from 100.00, stop 97.00, target 106.00, for up to 3 sessions.")
    assert "Order: SELL" in said
    assert "BUY" not in said


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["AMD", "long", "--stop", "103"], "your stop at 103.00 cannot belong to a long"),
        (["AMD", "long", "--timeframe", "1M"], "no quoted expiry from"),
        (["NVDA", "long"], "there is no price"),
    ],
)
def test_with_nothing_to_choose_it_gives_the_reason_and_succeeds(env, words, reason):
    found = committee_json("options", *words, *AT, **env)

    assert (found["chosen"], found["candidates"], found["contracts"]) == (None, [], None)
    assert found["reason"].startswith(reason)


@pytest.mark.parametrize(
    ("words", "error"),
    [
        (["--stop", "nan"], "--stop must be a price"),
        (["--timeframe", "soon"], "--timeframe must be"),
        (["--strategy", "swign"], "no strategy is named 'swign': the rules have swing"),
    ],
)
def test_a_mistyped_argument_is_named(env, words, error):
    done = committee("options", "AMD", "long", *words, **env)

    assert (done.returncode, error in done.stderr) == (1, True)
