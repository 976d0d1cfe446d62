import io
from contextlib import redirect_stdout

from services.cli.output import say, say_table, say_wrapped, warn

ROWS = [("Id", "Qty", "Why"), ("sig-2026-03-10", "5", "Score 40 is below the least of 60")]


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_control_characters_never_reach_the_terminal(capsys):
    text = "a\x1b[2J[red]b"

    say(text)
    say_table([(text,)])
    warn(text)

    assert "".join(capsys.readouterr()).count("a\ufffd[2J[red]b") == 3


def test_a_long_line_is_wrapped_between_names_but_only_on_a_terminal(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "32")
    line = "Workers: 3 ok: context, whale-timer, desk, " + "x" * 80

    say_wrapped(line)
    with redirect_stdout(Terminal()) as terminal:
        say_wrapped(line)

    wrapped = ["Workers: 3 ok: context,", "  whale-timer, desk,", "  " + "x" * 80]
    assert capsys.readouterr().out.splitlines() == [line]
    assert terminal.getvalue().splitlines() == wrapped


def test_a_table_is_aligned_by_what_the_terminal_shows(capsys):
    say_table([*ROWS, ("日本", "1,200", "two\nlines")], heading=True, right=(1,))

    assert capsys.readouterr().out.splitlines() == [
        "Id                Qty  Why",
        "sig-2026-03-10      5  Score 40 is below the least of 60",
        "日本            1,200  two",
        "                       lines",
    ]


def test_a_narrow_terminal_wraps_sentences_and_never_an_id(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")

    with redirect_stdout(Terminal()) as terminal:
        say_table(ROWS[1:])

    assert terminal.getvalue().splitlines() == [
        "sig-2026-03-10  5  Score 40 is",
        "                   below the",
        "                   least of 60",
    ]
