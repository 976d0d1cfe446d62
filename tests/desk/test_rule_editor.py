"""The Set-up page edits the rules: a preview first, and then only what was previewed is saved."""

import html
import re
import tomllib

import pytest

from shared.api.follow_rules import RulesFollower
from shared.config.rules_text import edit_rules_text
from tests.builders import a_context, a_signal, admitted, built, known, received, recommended
from tests.desk.visits import MARKUP, text_of

RULES = """\
# My desk
[risk]
account_size = 10000  # After the withdrawal
max_position_pct = 100

[strategies.dip]
hold = "2h"

# Only in a quiet market
[strategies.swing]
hold = "3d"  # Never over a weekend
"""
SIGNAL = a_signal(
    "SPY", "BULLISH", alert_type="custom", strategy="dip", price=100, stop=98, score=65
)


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rules.toml").write_text(RULES)
    return tmp_path / "rules.toml"


@pytest.fixture
def variables(file):
    return {"COMMITTEE_RULES": file}


@pytest.fixture
def history():
    context = a_context(quote=known(100.0))
    return [received(SIGNAL), admitted(SIGNAL), built(SIGNAL, context), recommended(SIGNAL)]


@pytest.fixture
def submit(post):
    async def submit(path, after="", **fields):
        """Send the form, with the hidden fields of the page `after`."""
        hidden = re.findall(r'type="hidden" name="(shown_\w+|previewed)" value="([^"]*)"', after)
        kept = {name: html.unescape(value) for name, value in hidden}
        return await (await post(path, **kept, **fields)).text()

    return submit


def words(page, part):
    found = re.search(rf'<(\w+) id="{part}"[^>]*>(.*?)</\1>', page, re.S)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", found[2])).split())


async def test_a_change_is_previewed_and_then_saved_with_the_files_comments(submit, file):
    typed = {"account_size": "$25,000", "min_score": "70"}

    preview = await submit("/setup/rules", **typed)

    assert "Account size $10,000 $25,000" in words(preview, "changes")
    assert "Gets a card Rejected" in words(preview, "flips")
    assert 'id="sizes"' not in preview  # The only card would not have been made.
    resized = await submit("/setup/rules", account_size="25000")
    assert "50 shares, risking $100 125 shares, risking $250" in words(resized, "sizes")
    assert file.read_text() == RULES

    saved = await submit("/setup/rules", preview, action="save", **typed)

    assert "$25,000" in words(saved, "step-account")
    assert file.read_text() == RULES.replace("10000", "25000") + "\n[gates]\nmin_score = 70\n"


async def test_only_what_was_previewed_is_saved(submit, file):
    preview = await submit("/setup/rules", account_size="25000")

    again = await submit("/setup/rules", preview, action="save", account_size="250000")

    assert ('id="outdated"' in again, file.read_text()) == (True, RULES)
    assert "$250,000" in words(again, "changes")


async def test_an_edit_of_the_file_meanwhile_is_not_undone(submit, file):
    typed = {"account_size": "10,000", "max_contracts": "5"}
    preview = await submit("/setup/rules", **typed)
    file.write_text(edited := RULES.replace("10000", "8000"))

    again = await submit("/setup/rules", preview, action="save", **typed)
    assert file.read_text() == edited
    await submit("/setup/rules", again, action="save", **typed)

    risk = tomllib.loads(file.read_text())["risk"]
    assert (risk["account_size"], risk["max_contracts"]) == (8000, 5)


async def test_a_broken_file_is_not_overwritten(submit, file, wiring):
    await RulesFollower(wiring.bus, wiring.settings.rules_source).look()
    preview = await submit("/setup/rules", account_size="25000")
    file.write_text("[risk")

    page = await submit("/setup/rules", preview, action="save", account_size="25000")

    assert ("not valid TOML" in words(page, "fault"), file.read_text()) == (True, "[risk")


async def test_a_deleted_file_is_written_again_with_the_last_good_rules(submit, file, wiring):
    await RulesFollower(wiring.bus, wiring.settings.rules_source).look()
    file.unlink()

    await submit("/setup/rules", await submit("/setup/rules", action="preview"), action="save")

    assert file.read_text() == RULES


async def test_each_error_is_beside_its_field_with_what_was_typed(submit):
    wrong = {
        "name": ("Dip", "You already have a strategy named dip."),
        "hold": ("soon", 'Time held must be a time, such as "90m"'),
        "risk_per_trade_pct": ("200", "Risk on one trade must be a number over 0 and up to 100"),
        "max_contracts": ("2.5", "must be a whole number"),
        "min_score": (MARKUP, "Lowest score must be a number"),
        "hours": ("9:45-3:30", "24-hour clock"),
        "message": ("{direction} {tikcer} now", "did you mean {ticker}?"),
    }

    page = await submit("/setup/strategy", **{key: text for key, (text, _) in wrong.items()})

    assert MARKUP not in page
    for key, (text, error) in wrong.items():
        assert (error in words(page, f"about-{key}"), text in html.unescape(page)) == (True, True)


async def test_fields_that_conflict_are_named_by_their_labels(submit):
    page = await submit("/setup/strategy?name=dip", min_days="30", max_days="7")

    error = words(page, "about-min_days")
    assert error == "“dip” has nearest expiry 30, which is over furthest expiry 7."


async def test_a_strategy_is_added_changed_and_removed(submit, file, visitor, form_key):
    async def save(path, first="preview", then="save", **typed):
        await submit(path, await submit(path, action=first, **typed), action=then, **typed)
        return tomllib.loads(file.read_text())["strategies"]

    added = await save("/setup/strategy", name="Gap & go", tickers="SPY qqq", sides="Long only")
    assert added["Gap & go"] == {"tickers": ["SPY", "qqq"], "sides": ["long"]}
    address = re.search(r'href="(\S+Gap\S+)"', await text_of(visitor, "/setup"))[1]

    changed = await save(address, tickers="", hold="90 m")
    assert changed["Gap & go"] == {"sides": ["long"], "hold": "90m"}

    left = await save("/setup/strategy?name=dip", "remove", "confirm_removal")
    assert list(left) == ["swing", "Gap & go"]
    assert "# Only in a quiet market\n[strategies.swing]" in file.read_text()


@pytest.mark.parametrize(
    "text",
    [
        '# Mine\n[strategies.a]\nhold = "2h"\n[strategies.a.weights]\ntake_edge = 3\n',
        '# Mine\n[strategies]\na = { hold = "2h" }\n',
        '# Mine\nstrategies.a.hold = "2h"\n',
        '# Mine\n[strategies.a]\nhold = "2h"\n[gates]\n[strategies.a.weights]\ntake_edge = 3\n',
    ],
)
def test_a_strategy_is_removed_however_it_is_written(text):
    edited = edit_rules_text(text, {"strategies": {"a": None}})

    assert (tomllib.loads(edited).get("strategies", {}), "# Mine" in edited) == ({}, True)


def test_a_new_key_goes_above_the_next_tables_comment():
    edited = edit_rules_text(RULES, {"strategies": {"dip": {"daily_cap": 2}}})

    assert edited == RULES.replace('"2h"\n', '"2h"\ndaily_cap = 2\n')
