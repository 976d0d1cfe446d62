"""The Set-up box tries a sentence, with the saved patterns or an unsaved one."""

import html
import re

import pytest

from tests.builders import a_signal, admitted, received, recommended
from tests.desk.visits import MARKUP
from tests.ingestor.test_sentences import LDC, OPEN

NAMED = a_signal(alert_type="custom", strategy=f"RSI dip {MARKUP}", hold="90m")


@pytest.fixture
def variables(tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(f'[strategies.LDC]\nmessage = "{LDC}"\nhold = "2h"\n')
    return {"COMMITTEE_RULES": rules}


@pytest.fixture
def history():
    return [received(NAMED), admitted(NAMED), recommended(NAMED)]


@pytest.fixture
def tried(post):
    async def tried(**fields):
        """The text of each part of the answer."""
        page = await (await post("/setup", **fields)).text()
        assert MARKUP not in page
        parts = re.findall(r'<(\w+) id="(reading|mismatch|keep)"[^>]*>(.*?)</\1>', page, re.S)
        return {part: html.unescape(re.sub("<[^>]*>", "", text)) for _, part, text in parts}

    return tried


async def test_a_saved_pattern_gives_its_strategy_and_hold(tried):
    shown = await tried(alert=OPEN)

    assert shown.keys() == {"reading"}
    for words in ("MSFT", "StrategyLDC", "2 trading hours", "427.3"):
        assert words in shown["reading"]


async def test_an_unsaved_pattern_is_tried_and_can_be_kept(tried):
    pattern = '"OB" \\ {direction} 🟢 rsi {rsi}'

    shown = await tried(alert='"OB" \\ buy 🟢 rsi 28', pattern=pattern, strategy=MARKUP, ticker="F")

    assert (MARKUP in shown["reading"], "rsi 28" in shown["reading"]) == (True, True)
    assert "Keep this pattern" in shown["keep"]


@pytest.mark.parametrize(
    ("pattern", "part", "words"),
    [
        (LDC.replace("ticker", "tikcer"), "mismatch", "did you mean {ticker}?"),
        (LDC.replace("@", " at "), "mismatch", "expected 'at' at '@427.30"),
        (LDC.replace("LDC", "{_}"), "reading", "both [strategies.LDC] and [strategies.mine]"),
    ],
)
async def test_a_pattern_that_fails_says_where_and_cannot_be_kept(tried, pattern, part, words):
    shown = await tried(alert=OPEN, pattern=pattern, strategy="mine")

    assert (list(shown), words in shown[part]) == ([part], True)


async def test_an_undeclared_strategy_is_shown_and_found_by_its_name(shows):
    for path in ("/history?q=rsi+dip", "/signals/sig_SPY", "/"):
        assert MARKUP not in await shows(path, "RSI dip &lt;script&gt;")
    assert await shows("/signals/sig_SPY", "90 trading minutes")
