import sys

from services.cli.output import say_table

ROWS = [("Id", "Qty", "Why"), ("sig-2026-03-10", "5", "Score 40 is below the least of 60")]


def test_a_table_is_aligned_by_what_the_terminal_shows(capsys):
    say_table([*ROWS, ("日本", "1,200", "two\nlines")], heading=True, right=(1,))

    assert capsys.readouterr().out.splitlines() == [
        "Id                Qty  Why",
        "sig-2026-03-10      5  Score 40 is below the least of 60",
        "日本            1,200  two",
        "                       lines",
    ]


def test_a_narrow_terminal_wraps_sentences_and_never_an_id(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    say_table(ROWS[1:])

    assert capsys.readouterr().out.splitlines() == [
        "sig-2026-03-10  5  Score 40 is",
        "                   below the",
        "                   least of 60",
    ]
