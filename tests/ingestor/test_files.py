import pytest

from services.ingestor.parsing import split_bodies

SPY, QQQ = '{"ticker": "SPY", "side": "buy"}', '{"ticker": "QQQ", "note": "}, ["}'
PRETTY = '{\n  "ticker": "SPY",\n  "legs": [\n    {"side": "buy"}\n  ]\n}'
SENTENCE = "MA: order buy @ 1 filled on F. New strategy position is 1"


@pytest.mark.parametrize(
    ("text", "bodies"),
    [
        (f"\n{SPY}\n\n{QQQ}\n", [(2, SPY), (4, QQQ)]),
        (f"{PRETTY}\n{SPY}", [(1, PRETTY), (7, SPY)]),
        (f"[\n  {SPY},\n\n  {QQQ},\n]\n", [(2, SPY), (4, QQQ)]),
        (f"```json\n// Monday\n[{SPY}]\n```", [(3, SPY)]),
        (f"{SPY}\n{SENTENCE}", [(1, SPY), (2, SENTENCE)]),
        (f"{SENTENCE}\nticker=SPY side=buy", [(1, SENTENCE), (2, "ticker=SPY side=buy")]),
        ("\nticker=SPY\nside=buy\n", [(2, "ticker=SPY\nside=buy")]),
    ],
)
def test_each_body_comes_with_the_line_that_it_starts_on(text, bodies):
    assert split_bodies(text) == bodies


@pytest.mark.parametrize("stump", ['{"ticker": "SP', "{"])
def test_a_line_that_is_cut_off_takes_no_other_with_it(stump):
    assert split_bodies(f"{stump}\n{SPY}\n{QQQ}") == [(1, stump), (2, SPY), (3, QQQ)]


def test_an_empty_file_gives_an_empty_body_to_refuse():
    assert split_bodies(" \n") == [(1, "")]
