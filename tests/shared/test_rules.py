import re

import msgspec
import pytest

from shared.config.rules import GateRules, Rules
from shared.core.errors import UserError
from tests.processes import ROOT


@pytest.fixture
def rules_from(make_settings, tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "rules.toml").write_bytes(text.encode(encoding))
        return make_settings(COMMITTEE_RULES=tmp_path / "rules.toml").rules

    return read


def test_the_rules_file_is_optional_unless_it_is_named(make_settings):
    assert make_settings().rules == Rules()
    with pytest.raises(UserError, match="does not exist"):
        make_settings(COMMITTEE_RULES="missing.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_given_keys_replace_their_defaults_alone(rules_from, encoding):
    rules = rules_from("[gates]\r\nmax_age_minutes = 0.5\r\ndaily_cap = 3\r\n", encoding)

    assert rules == Rules(gates=GateRules(max_age_minutes=0.5, daily_cap=3))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[gates]\ndialy_cap = 3", r"unknown key \[gates\] dialy_cap \(did you mean .* daily_cap"),
        ("[gate]\ndaily_cap = 3", r"did you mean \[gates\]"),
        ("daily_cap = 3", r"did you mean \[gates\] daily_cap"),
        ("[gates]\nmin_confidence = 70", r"\[gates\] min_confidence must be .* 0 to 1, not 70"),
        ("[gates]\ndaily_cap = 2.5", "daily_cap must be a whole number"),
        ("[cards]\nexpire_minutes = 0", "a number over 0 and up to 527,040, not 0"),
        ("[risk]\naccount_size = '$25k'", r'account_size must be a number .*, not "\$25k"'),
        ("[gates]\nmarket_hours_only = 'yes'", "must be true or false"),
        ("[briefing]\ntime = 06:00:00", 'in quotes, such as "06:00"'),
        ("[earnings]\ntickers = 'NVDA'", "must be a list of up to 100 names"),
        ("[watchdog.sources]\nsniper = -1", r"\[watchdog.sources\] sniper must be a number"),
        ("[risk]\nmin_score = 70", r"\[risk\] min_score \(did you mean \[gates\] min_score"),
        ("[llm.prizes]\na = 1", r"unknown key \[llm.prizes\] \(did you mean \[llm\] prices"),
        ("[gates]\nmin_score = nan", "min_score must be a number from 0 to 100, not nan"),
        ("[gates]\nday_timezone = 'Eastern'", "not a zone"),
        ("[risk]\naccount_size = 25,000", "line 2.*account_size = 25,000"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("#" * 70_000, "limit of 64 KiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_refused_with_its_cause(rules_from, text, cause):
    with pytest.raises(UserError, match=cause):
        rules_from(text)


def test_the_example_has_every_key():
    words = set(re.findall(r"\w+", (ROOT / "ops/rules.example.toml").read_text()))

    assert {key for table in msgspec.to_builtins(Rules()).values() for key in table} <= words
