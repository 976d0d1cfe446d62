from datetime import UTC, date, datetime

import pytest

from shared.market.edgar import client
from shared.market.edgar.client import NotOnEdgar
from shared.market.edgar.filings import newest_accession, press_release, releases
from shared.market.source import NoData
from tests.builders import NOW

YEAR = ["2025-04-29 16:05", "2025-07-29 16:05", "2025-10-28 16:05", "2026-01-29 16:05"]


@pytest.fixture
def acme(sec):
    return sec.add("ACME")


async def found(edgar, as_of=NOW, most=12, accession=None):
    listed, problems = await releases(edgar, "ACME", as_of, most, accession)
    return [each.accession for each in listed], problems


async def text(edgar):
    return await press_release(edgar, (await releases(edgar, "ACME", NOW, 1)).releases[0])


def asked(sec, part):
    return sum(part in path for path, *_ in sec.requests)


@pytest.mark.parametrize(
    ("new_york", "utc"),
    [
        ("2025-03-07 16:05:09", "2025-03-07 21:05:09"),
        ("2025-03-10 16:05:09", "2025-03-10 20:05:09"),
        ("2025-10-31 21:30:00", "2025-11-01 01:30:00"),
        ("2025-11-03 07:00:00", "2025-11-03 12:00:00"),
    ],
)
async def test_the_time_is_the_headers_in_new_york(edgar, acme, new_york, utc):
    acme.reports(new_york)

    [release] = (await releases(edgar, "ACME", NOW, 4)).releases

    assert release.accepted_at == datetime.fromisoformat(utc).replace(tzinfo=UTC)


async def test_only_an_8k_with_that_very_item_is_a_release(edgar, acme):
    wanted = acme.reports(YEAR[0], items="1.01, 2.02")
    acme.reports(YEAR[1], items="12.02,2.021,5.02")
    acme.reports(YEAR[2], form="6-K")

    assert await found(edgar) == ([wanted], [])
    assert await newest_accession(edgar, "ACME") == (wanted, date(2025, 4, 29))


@pytest.mark.parametrize(
    "story",
    [
        pytest.param("8-K 04-02, 8-K* 04-22, 10-Q 04-23 03-31", id="a preview"),
        pytest.param("8-K 04-02, 8-K* 04-22", id="a preview and no report yet"),
        pytest.param("8-K* 01-29, 10-K 01-30 01-01, 8-K 04-04", id="too soon to be the release"),
        pytest.param(
            "10-K 01-30 01-01, 8-K 04-04, 8-K* 04-09, 10-Q 05-01 03-31", id="on its heels"
        ),
        pytest.param("10-K 04-03 01-01, 8-K* 04-04", id="a late year, and no preview"),
        pytest.param(
            "8-K* 04-14, 10-K 04-14 01-01, 8-K* 05-12, 10-Q 05-12 03-31", id="a late year's own"
        ),
        pytest.param("8-K 04-02, 10-Q 04-21 03-31, 8-K* 04-22", id="the report first"),
        pytest.param("8-K* 04-22, 8-K 04-22, 8-K 04-25, 10-Q 05-01 03-31", id="follow-ups"),
        pytest.param("8-K* 04-22, 10-Q 05-01 03-31, 8-K 06-10, 8-K* 07-22", id="an update"),
        pytest.param("8-K* 03-28, 10-K 03-28 01-31, 8-K* 05-09", id="two quarters close together"),
        pytest.param("10-K 03-20 01-31, 8-K 06-10, 8-K* 07-08", id="a fiscal quarter"),
        pytest.param("8-K* 04-22, 8-K/A 05-20 05-20", id="an amendment"),
        pytest.param("8-K* 04-22, 8-K/A 07-08 04-22", id="an amendment in the next quarter"),
        pytest.param("8-K* 04-22, 8-K/A* 07-22 07-22", id="only an amendment"),
    ],
)
async def test_a_quarter_has_one_release(edgar, acme, story):
    """Each filing is its form, its day and perhaps its period. A star marks a release."""
    wanted = []
    for minute, filing in enumerate(story.split(", ")):
        form, day, *period = filing.split()
        accession = acme.reports(
            f"2025-{day} 16:1{minute}",
            form=form.rstrip("*"),
            period=f"2025-{period[0] if period else day}",
        )
        wanted += [accession] * form.endswith("*")

    assert await found(edgar) == (wanted, [])


async def test_an_amendment_is_read_only_by_name_and_at_its_own_time(edgar, acme):
    acme.reports("2026-01-29 16:05", "Sales were 5.")
    amendment = acme.reports("2026-01-29 17:10", "Sales were 4.", form="8-K/A")

    [named] = (await releases(edgar, "ACME", NOW, 1, amendment)).releases

    assert await text(edgar) == "Sales were 5."
    assert await press_release(edgar, named) == "Sales were 4."
    assert named.accepted_at == datetime(2026, 1, 29, 22, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    ("period", "items", "is_kept"),
    [
        ("2026-01-28", "2.02,9.01", True),  # The evening before.
        ("2026-01-27", "2.02,9.01", False),
        ("2026-01-27", "2.02,5.02", True),
        ("2026-01-27", "2.02,7.01,9.01", True),
        ("2025-12-31", "2.02,9.01", True),
    ],
)
async def test_a_filing_made_a_session_after_its_news_is_left_out(
    edgar, acme, period, items, is_kept
):
    accession = acme.reports("2026-01-29 08:00", period=period, items=items)

    kept, problems = await found(edgar)

    assert kept == [accession] * is_kept
    assert [f"news of {period}" in each for each in problems] == [True] * (not is_kept)


async def test_microsofts_release_is_kept_though_its_8k_is_dated_for_other_news(edgar, acme):
    acme.reports("2025-07-30 16:11", form="10-K", items="", period="2025-06-30")
    accession = acme.reports(
        "2025-10-29 16:07", items="2.02,7.01,9.01", period="2025-10-28", dateline="October 29, 2025"
    )
    acme.reports("2025-10-29 16:10", form="10-Q", items="", period="2025-09-30")

    assert await found(edgar) == ([accession], [])


@pytest.mark.parametrize("items", ["2.02,9.01", "2.02,7.01,9.01", "2.02,8.01"])
@pytest.mark.parametrize("period", ["2026-01-26", "2025-12-31"])
@pytest.mark.parametrize(
    ("dateline", "is_kept"), [("Jan. 29, 2026", True), ("JANUARY 27, 2026", False)]
)
async def test_the_releases_own_date_settles_whether_it_was_filed_late(
    edgar, acme, items, period, dateline, is_kept
):
    words = "Results for the quarter to December 31, 2025. On January 26, 2026 we paid a dividend."
    accession = acme.reports(
        "2026-01-29 08:00", words, items=items, period=period, dateline=dateline
    )

    kept, problems = await found(edgar)

    assert kept == [accession] * is_kept
    assert ["news of 2026-01-27" in each for each in problems] == [True] * (not is_kept)


async def test_a_release_is_known_from_its_acceptance_whatever_its_filing_date(edgar, acme):
    preview, release = acme.reports("2026-01-08 08:00"), acme.reports("2026-01-30 18:00")

    assert await found(edgar, datetime(2026, 1, 30, 22, 59, tzinfo=UTC)) == ([preview], [])
    assert await found(edgar, datetime(2026, 1, 30, 23, tzinfo=UTC)) == ([release], [])


async def test_older_pages_are_read_only_when_needed_and_only_once(edgar, acme, sec):
    accessions, acme.page_size = [acme.reports(at) for at in YEAR], 2

    assert await found(edgar, most=1) == (accessions[-1:], [])
    assert await found(edgar, accession=accessions[2]) == ([accessions[2]], [])
    assert asked(sec, "-submissions-") == 0
    assert await found(edgar, accession=accessions[0]) == (accessions[:1], [])
    assert await found(edgar) == (accessions, [])
    assert (asked(sec, "-submissions-"), asked(sec, "-index-headers")) == (1, 4)


async def test_an_older_page_that_fails_leaves_the_recent_quarters(edgar, acme, sec):
    accessions, acme.page_size = [acme.reports(at) for at in YEAR], 2
    sec.failures["-submissions-"] = (500, "")

    kept, [problem] = await found(edgar)

    assert kept == accessions[2:]
    assert problem.startswith("filings up to 2025-07-29 were not read")


async def test_only_forty_older_pages_are_read(edgar, acme, sec):
    acme.page_size = 1
    acme.reports(YEAR[0])
    for minute in range(40):
        acme.reports(f"2025-07-29 16:{minute:02}", items="5.02")
    latest = acme.reports(YEAR[3])

    kept, [problem] = await found(edgar)

    assert kept == [latest]
    assert "the limit is 40 older pages" in problem
    assert asked(sec, "-submissions-") == 40


async def test_the_cache_is_limited(edgar, acme, sec, monkeypatch):
    monkeypatch.setattr(client, "MAX_CACHED", 1)
    acme.page_size = 1
    accessions = [acme.reports(at) for at in YEAR[2:]]

    assert await found(edgar) == await found(edgar) == (accessions, [])
    assert asked(sec, "-submissions-") == 2


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ((404, ""), "HTTP 404"),
        ((200, "<html>Down for maintenance</html>"), "cannot be read"),
        ((200, "<ACCEPTANCE-DATETIME>20251399160500"), "cannot be read"),
    ],
)
async def test_a_filing_without_its_header_fails_alone(edgar, acme, sec, failure, cause):
    accessions = [acme.reports(at) for at in YEAR]
    sec.failures[accessions[1]] = failure

    kept, [problem] = await found(edgar)

    assert kept == [accessions[0], *accessions[2:]]
    assert accessions[1] in problem
    assert cause in problem
    sec.failures.clear()
    assert await found(edgar) == (accessions, [])


@pytest.mark.parametrize("status", [403, 429])
async def test_a_refusal_is_named_and_the_sec_is_then_left_alone(edgar, acme, sec, status):
    accessions = [acme.reports(at) for at in YEAR]
    sec.failures[accessions[2]] = (status, "")

    kept, [problem] = await found(edgar)

    assert kept == accessions[:2]
    assert problem.startswith("2 filings from 2025-10-28 to 2026-01-29 are left out: the SEC")
    assert f"HTTP {status}" in problem
    assert asked(sec, accessions[3]) == 0
    with pytest.raises(NoData, match=f"HTTP {status}"):
        await found(edgar)


@pytest.mark.parametrize(
    ("ticker", "accession", "message"),
    [
        ("NOPE", None, "lists no company with the ticker NOPE"),
        ("FARO", None, "FARO is a foreign filer"),
        ("ACME", None, "ACME has no earnings 8-K"),
        ("ACME", "0009000001-25-000001", "no earnings 8-K .* numbered 0009000001-25-000001"),
    ],
)
async def test_with_nothing_to_study_the_cause_is_named(
    edgar, acme, sec, ticker, accession, message
):
    acme.reports(YEAR[0], items="5.02")
    sec.add("FARO").reports(YEAR[0], form="6-K", items="")

    with pytest.raises(NoData, match=message):
        await releases(edgar, ticker, NOW, 4, accession)


async def test_a_poll_says_that_a_foreign_filer_cannot_be_watched(edgar, acme):
    acme.reports(YEAR[0], form="6-K", items="")

    with pytest.raises(NotOnEdgar, match="ACME is a foreign filer"):
        await newest_accession(edgar, "ACME")


async def test_columns_of_unequal_length_are_not_paired_up(edgar, sec, acme):
    columns = '"accessionNumber": ["a"], "form": ["8-K"], "filingDate": ["2026-01-29"], "items": []'
    sec.failures["/submissions/"] = (200, '{"filings": {"recent": {' + columns + "}}}")

    with pytest.raises(NoData, match="ACME's filings came in a form that cannot be read"):
        await found(edgar)


async def test_a_poll_is_one_request(edgar, acme, sec):
    assert await newest_accession(edgar, "ACME") is None
    accession, before = acme.reports(YEAR[-1]), len(sec.requests)

    assert await newest_accession(edgar, "ACME") == (accession, date(2026, 1, 29))
    assert len(sec.requests) == before + 1


@pytest.mark.parametrize(
    ("kind", "name", "body"),
    [
        ("EX-99.1", "q4.htm", "<p>Sales of €5</p>"),
        ("EX-99.01", "Q4_final.HTML", "<p>Sales of €5</p>".encode("cp1252")),
        ("EX-99.1 CHARTER", "q4.htm", "<p>Sales of €5</p>"),
        ("EX-99.A", "q4.htm", "<p>Sales of €5</p>"),
        ("EX-99", "q4.txt", "Sales of €5\r\n"),
    ],
)
async def test_the_release_is_the_exhibit_of_that_type(edgar, acme, kind, name, body):
    others = [("EX-99.10", "ex991.htm", "A lease"), ("EX-99.1", "copy.pdf", b"%PDF-1.7")]
    acme.reports(YEAR[-1], exhibits=[*others, (kind, name, body)])

    assert await text(edgar) == "Sales of €5"


@pytest.mark.parametrize(
    ("exhibits", "message"),
    [
        ([], "has no press release"),
        ([("EX-99.2", "slides.htm", "Slides")], "has no press release"),
        ([("EX-99.1", "q4.pdf", b"%PDF-1.7")], "is not HTML or text: q4.pdf"),
        ([("EX-99.1", "q4.htm", b"\x89PNG\0\0")], "is not text"),
        ([("EX-99.1", "q4.htm", "Exhibit 99.1<IMG src=a.jpg>")], "only pictures"),
        ([("EX-99.1", "../q4.htm", "Elsewhere")], "not a file in that filing's folder"),
        ([("EX-99.1", "%2e%2e%2fq4.htm", "Elsewhere")], "not a file in that filing's folder"),
    ],
)
async def test_a_release_that_cannot_be_read_says_why(edgar, acme, exhibits, message):
    acme.reports(YEAR[-1], exhibits=exhibits)

    with pytest.raises(NoData, match=message):
        await text(edgar)


async def test_a_long_release_is_read_to_its_end(edgar, acme):
    acme.reports(YEAR[-1], "1,234,567 " * 30_000 + "The end.")

    assert (await text(edgar)).endswith("1,234,567 The end.")
