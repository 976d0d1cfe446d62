import pytest

from shared.market.edgar.exhibit_text import text_of


@pytest.mark.parametrize(
    ("page", "text"),
    [
        ("<p>Sales\n rose <b>1</b>2%.<p>Costs<br>fell.", "Sales rose 12%.\nCosts\nfell."),
        ("R&amp;D&nbsp;&#151; it&#8217;s &lt;5%&#8203;", "R&D \u2014 it\u2019s <5%"),
        ("<title>a</title><style>b</style><script>c<d</script><!-- e -->Seen", "Seen"),
        ("<div style='color:red; DISPLAY: none'><div>a</div>b</div>Seen", "Seen"),
        ("<p hidden>a<p>Seen<span style='visibility:hidden'>b</span>", "Seen"),
        ("<div style='font-size:0'>a<font style='font-size:0.9em'>Seen</font></div>", "Seen"),
        ("<i style='opacity:0'>a</i><i style='opacity:0.8'>Seen</i>", "Seen"),
        ("<![if !supportLists]>Seen<![endif]><![odd]></b></table>", "Seen"),
        ("EPS of $2.95<sup>1</sup>", "EPS of $2.95 ^1"),
        ("$2.95<font style='position:relative;top:-3.5pt'>1</font>", "$2.95 ^1"),
        ("<pre>Sales  5\nCosts  4</pre>", "Sales 5\nCosts 4"),
        ("a\x1b[2Jb", "a\ufffd[2Jb"),
        ("<div>" * 3000 + "Deep", "Deep"),
    ],
    ids=lambda value: value[:24],
)
def test_a_page_reads_as_it_is_seen(page, text):
    assert text_of(page, is_html=True) == text


def test_a_table_keeps_its_rows_and_each_figure_its_sign():
    page = """<table>
      <tr><td></td><th colspan=3><p>Fourth</p><p>quarter</p></th><th>Change</th></tr>
      <tr><td>&nbsp;</td></tr>
      <tr><td><div>Net loss</div></td><td>$</td><td>(1,204</td><td>)</td><td>(12</td><td>)%</td>
      <tr><td>Margin<td><td>41.5<td>%<td style="display:none">99<td>&#8212;
    </table>After"""

    assert text_of(page, is_html=True).splitlines() == [
        "Fourth quarter | Change",
        "Net loss | $(1,204) | (12)%",
        "Margin | 41.5% | \u2014",
        "After",
    ]
