from datetime import timedelta

import pytest

from shared.formats.numbers import read_number, show_number, show_price, show_span, show_usd
from shared.formats.text import one_line


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("612.40", 612.4),
        ("1.234", 1.234),
        ("238,45", 238.45),
        ("0,125", 0.125),
        ("1,234.50", 1234.5),
        ("1.234,50", 1234.5),
        ("1\u00a0234,5", 1234.5),
        ("1,234,567", 1234567),
        ("−3", -3),
        ("+$1.50", 1.5),
        ("($40)", -40),
        ("1e-5", 0.00001),
        (" n/a ", None),
        ("NaN", None),
    ],
)
def test_numbers_are_read_as_people_write_them(text, value):
    assert read_number(text) == value


@pytest.mark.parametrize("text", ["1,234", "1.2.3", "12 34", "1_000", "inf", "1e999", "5k", "+"])
def test_what_is_not_plainly_one_number_is_refused(text):
    with pytest.raises(ValueError, match=r"not a number|thousands or decimals"):
        read_number(text)


def test_a_known_decimal_mark_settles_three_digits():
    assert [read_number("1,234", decimal=mark) for mark in ".,"] == [1234, 1.234]
    assert [read_number("1.234", decimal=mark) for mark in ".,"] == [1.234, 1234]


def test_numbers_are_shown_with_their_own_digits():
    assert [show_number(n) for n in (45.0, 0.1 + 0.2, 1e-5)] == ["45", "0.3", "0.00001"]
    assert [show_price(n) for n in (612.4, 100, 1.08425)] == ["612.40", "100.00", "1.08425"]
    spans = [show_span(timedelta(seconds=s)) for s in (-5, 45, 720, 12600, 259200)]
    assert spans == ["0s", "45s", "12m", "3.5h", "3d"]


def test_control_characters_in_untrusted_text_are_replaced():
    assert one_line("a\x1b[2J\r\nb\u202ec") == "a\ufffd[2J b\ufffdc"
    assert one_line("x" * 100, 5) == "xxxx…"


def test_dollars_carry_their_sign_and_what_rounds_to_nothing_is_no_loss():
    assert [*map(show_usd, (1234.5, -0.5, -0.004))] == ["+$1,234.50", "-$0.50", "+$0.00"]
