import asyncio
import tomllib
from dataclasses import replace

import pytest

from services.replay.record import RECORD_FILE, Record, encode_record
from services.replay.tune.proposal import proposed_rules, proposed_text
from services.replay.tune.text import findings
from services.replay.tune.walk_forward import tune
from shared.config.rules_file import load_rules
from shared.trading.call import make_call
from shared.trading.strategies import strategy_for
from tests.builders import a_signal
from tests.processes import committee, committee_json
from tests.replay.tune_worlds import World, finds_edge, record_of, regraded

SMALL = World(alerts=900, days=300, strategies=2)
PLANTED = replace(SMALL, edge_r=1, call="PASS")


@pytest.fixture(scope="module")
def planted():
    record = record_of(PLANTED, seed=3)
    return record, tune(record, PLANTED.rules)


def test_a_planted_edge_is_found_and_the_proposed_rules_take_it(planted):
    record, tuning = planted
    rules = proposed_rules(PLANTED.rules, tuning.values)

    def takes(rules):
        return sum(
            make_call(card.evidence, strategy_for(card.signal, rules).weights).action == "TAKE"
            for card in record.cards.values()
            if card.signal.strategy == "s0"
        )

    assert finds_edge(PLANTED, tuning)
    assert takes(rules) > takes(PLANTED.rules) + 50
    assert tuning.unseen.added.mean_r > 0.5
    assert "Better" in next(findings(tuning))


@pytest.mark.parametrize("seed", range(2))
def test_with_no_edge_nothing_is_better(seed):
    tuning = tune(record_of(SMALL, seed), SMALL.rules)

    assert (tuning.verdict, tuning.changes) == ("no better", [])


@pytest.mark.parametrize("drift_r", [1.5, -1.5])
def test_trading_more_or_less_in_a_drifting_market_is_no_improvement(drift_r):
    world = replace(SMALL, shorts=0, drift_r=drift_r)

    assert tune(record_of(world, seed=0), world.rules).verdict == "no better"


def test_a_change_gets_no_credit_for_what_other_changes_gained():
    world = World(edge_r=0.4)

    tuning = tune(record_of(world, seed=77_026), world.rules)

    assert tuning.p_value < 0.1
    assert tuning.unseen.z > 0
    assert tuning.unseen.made_more
    assert tuning.verdict == "no better"


def test_a_gate_is_raised_when_low_scores_lose():
    record = regraded(record_of(SMALL, 0), lambda e: e.grade.r - 1.5 * (e.signal.score < 90))

    tuning = tune(record, SMALL.rules)

    assert tuning.verdict == "better"
    assert tuning.values == {("", "min_score"): 90}
    assert tuning.unseen.dropped.mean_r < -1


@pytest.mark.parametrize(("edge_r", "is_named"), [(0.6, True), (0, False), (-0.6, False)])
def test_a_gate_that_rejects_good_trades_is_named(edge_r, is_named):
    world = replace(SMALL, least_score=42)
    record = regraded(record_of(world, 0), lambda e: e.grade.r + edge_r * (e.signal.score < 60))

    tuning = tune(record, world.rules)

    assert len(tuning.costly_gates) == is_named
    assert ("Score too low" in " ".join(findings(tuning))) == is_named


@pytest.mark.parametrize("world", [World(alerts=0), World(alerts=90), World(alerts=900, days=40)])
def test_a_short_record_is_too_few_however_good_it_looks(world):
    tuning = tune(record_of(replace(world, edge_r=1.5), 0), world.rules)

    assert (tuning.verdict, tuning.changes) == ("too few", [])
    assert "Too few" in next(findings(tuning))


def test_changing_the_data_after_a_date_changes_no_fit_before_it(planted):
    record, tuning = planted
    date = tuning.folds[-3].at
    reversed_ = regraded(record, lambda e: e.grade.r * (-5 if e.grade.known_at > date else 1))
    cut = Record([each for each in record.events if each.at <= date])

    changed, shortened = (tune(each, PLANTED.rules) for each in (reversed_, cut))

    assert tuning.folds[-3].changes
    assert changed.folds[:-2] == shortened.folds == tuning.folds[:-2]
    assert changed.folds[-1] != tuning.folds[-1]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[strategies.'Dip V1.2'.weights]\nvolume = 2\n[strategies.custom.weights]\nvolume = 0\n",
        "gates.daily_cap = 5\nstrategies = { b = { hold = '1d' } }\n",
        "[strategies]\nsniper.hold = '1d'\nb.hold = '2d'\n[weights]\nrsi = 1",
        "# Mine.\n[gates]\nmin_score = 55  # Low.\n[strategies.Sniper]\nhold = '2d'\n[risk]\n",
        "weights = { rsi = 2 }\nstrategies.custom = { hold = '3d', weights = { volume = 0 } }\n",
        "[strategies.custom]\nhold = '3d'\n[risk]\nmax_contracts = 1\n[strategies.b]\nhold = '1d'",
    ],
)
def test_the_file_keeps_its_comments_and_all_other_settings(text, tmp_path):
    values = {("", "min_score"): 70, ("", "rsi"): -1, ("sniper", "volume"): 3}
    values |= {("dip v1.2", "in_neutral"): 5, ("dip v1.2", "min_score"): 80}
    (file := tmp_path / "rules.toml").write_text(text)
    rules = load_rules(file)

    file.write_text(written := proposed_text(text, rules, values))

    assert load_rules(file) == proposed_rules(rules, values)
    assert all(comment in written for comment in ("# Mine.", "# Low.") if comment in text)
    dip = a_signal(alert_type="custom", strategy="Dip v1.2")
    was, now = (strategy_for(dip, each) for each in (rules, load_rules(file)))
    assert now.own.hold == was.own.hold
    assert now.weights == was.weights | {"rsi": -1, "in_neutral": 5}


def test_the_command_writes_a_proposal_and_never_the_live_rules(planted, tmp_path):
    record, tuning = planted
    text = "# Mine.\n[strategies.s0]\nhold = '10d'\n"
    (tmp_path / RECORD_FILE).write_bytes(encode_record(replace(record, rules_text=text)))
    (live := tmp_path / "live.toml").write_text("")
    (link := tmp_path / "link.toml").symlink_to(live)
    words, env = ("tune", "--from", tmp_path, "--out"), {"COMMITTEE_RULES": str(live)}

    result = committee_json(*words, out := tmp_path / "proposed.toml", **env)
    refused = committee(*words, link, **env)

    assert (result["verdict"], len(result["folds"])) == ("better", len(tuning.folds))
    assert out.read_text().startswith(text)
    assert tomllib.loads(out.read_text())["strategies"]["s0"]["weights"]["in_toro_major"] > 0
    assert (refused.returncode, live.read_text()) == (1, "")
    assert "the desk's own rules file" in refused.stderr


def test_a_backtests_rules_are_not_offered_in_place_of_other_live_ones(planted, tmp_path):
    (tmp_path / RECORD_FILE).write_bytes(encode_record(planted[0]))
    (live := tmp_path / "live.toml").write_text("[risk]\nmax_contracts = 1\n")

    said = committee("tune", "--from", tmp_path, "--out", "new.toml", COMMITTEE_RULES=str(live))

    assert "Do not copy" in said.stdout
    assert "[risk]" in said.stdout


async def test_the_desks_own_record_is_tuned_from_its_own_rules(
    real_bus, redis_url, namespace, tmp_path
):
    record = record_of(World(alerts=40), seed=0)
    await real_bus.append(*record.events)
    (live := tmp_path / "live.toml").write_text(text := "[risk]\nmax_contracts = 9  # Mine.\n")
    env = {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace, "COMMITTEE_RULES": str(live)}

    result = await asyncio.to_thread(committee_json, "tune", "--out", "proposed.toml", **env)

    assert result["verdict"] == "too few"
    assert 30 < result["cards"] <= 40
    assert (tmp_path / "proposed.toml").read_text() == live.read_text() == text
