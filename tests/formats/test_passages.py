from shared.formats.passages import best_passages, search, split_passages

FILLER = "The company sells widgets in many regions. " * 30


def test_no_word_is_lost_or_split():
    text = f"{FILLER}\n\n{'1,234.5 ' * 300}\fLast page."
    passages = split_passages(text)
    assert " ".join(each.text for each in passages).split() == text.split()
    assert max(len(each.text) for each in passages) <= 500
    assert (passages[0].place, passages[-1].place) == ("page 1", "page 2")


def test_a_search_finds_the_last_page_by_a_word_stem():
    passages = split_passages("\f".join([FILLER] * 199 + ["A covenant was breached."]))
    best = best_passages(passages, 'Any "breach" of covenants OR (', 1000)
    assert best[-1].page == 200
    assert sum(len(each.text) for each in best) <= 1000
    assert search(["words"], "?!") == []


def test_table_rows_keep_their_headings():
    rows = [f"| Item {n} | {n}.5 |" for n in range(100)]
    passages = split_passages("\n".join(["| Name | 2026 |", *rows]))
    assert len(passages) > 1
    assert all(each.text.startswith("| Name | 2026 |\n") for each in passages)
    assert [row for each in passages for row in each.text.splitlines()[1:]] == rows
