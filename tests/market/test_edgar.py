import asyncio
from datetime import UTC, date, datetime

import pytest

from shared.core.errors import UserError
from shared.market import statement_facts_text
from shared.market.edgar import client
from shared.market.edgar.client import Edgar
from shared.market.source import NoData
from tests.fakes.edgar import HANG, TICKERS, rate_limited_edgar
from tests.support import free_port

QUARTER, YEAR_BEFORE = "2025-07-01/2025-09-30", "2024-07-01/2024-09-30"


@pytest.fixture
def acme(sec):
    return sec.add("ACME").files("10-Q", "2025-11-05", Revenues={QUARTER: 500})


async def test_a_figure_comes_with_its_period_form_and_filing_date(edgar, acme, sec, clock):
    [figure] = await edgar.figures("acme", clock())

    assert figure[:6] == ("Revenue", "quarter", date(2025, 7, 1), date(2025, 9, 30), 500, "USD")
    assert (figure.form, figure.filed) == ("10-Q", date(2025, 11, 5))
    for _, headers, _ in sec.requests:
        assert headers["User-Agent"] == sec.user_agent
        assert "gzip" in headers["Accept-Encoding"]


async def test_periods_are_told_apart_by_their_dates_and_not_by_their_filing(edgar, sec, clock):
    periods = {YEAR_BEFORE: 1, "2025-01-01/2025-09-30": 2, QUARTER: 3, "2024-01-01/2024-12-31": 4}
    odd = {"2025-09-01/2025-09-30": 5, "2015-01-01/2025-09-30": 6, "2052-07-01/2052-09-30": 7}
    sec.add("ACME").files("10-Q", "2025-11-05", Revenues=periods | odd, Assets={"2025-09-30": 8})

    spans = {each.value: each.span for each in await edgar.figures("ACME", clock())}

    assert spans == {1: "quarter", 2: "part of a year", 3: "quarter", 4: "year", 8: "instant"}


async def test_only_what_was_filed_by_then_is_known(edgar, acme, clock):
    acme.files("10-Q/A", "2026-01-15", Revenues={QUARTER: 450})

    [then] = await edgar.figures("ACME", datetime(2026, 1, 15, 15, tzinfo=UTC))
    [now] = await edgar.figures("ACME", clock())

    assert (then.value, then.is_restated) == (500, False)
    assert (now.value, now.is_restated, now.form) == (450, True, "10-Q/A")
    with pytest.raises(NoData, match="had filed no financial statements"):
        await edgar.figures("ACME", datetime(2025, 11, 1, tzinfo=UTC))


async def test_a_repeat_is_no_restatement_and_a_proxy_is_no_statement(edgar, acme, clock):
    acme.files("10-K", "2026-02-15", Revenues={QUARTER: 500})
    acme.files("DEF 14A", "2026-03-01", Revenues={QUARTER: 0.5})

    [figure] = await edgar.figures("ACME", clock())

    assert (figure.value, figure.form, figure.is_restated) == (500, "10-Q", False)


async def test_revenue_is_followed_from_name_to_name_and_the_total_wins(edgar, sec, clock):
    filer = sec.add("ACME").files("10-Q", "2024-11-05", SalesRevenueNet={YEAR_BEFORE: 400})
    part = {"RevenueFromContractWithCustomerExcludingAssessedTax": {QUARTER: 480}}
    filer.files("10-Q", "2025-11-05", **part, Revenues={QUARTER: 500})

    figures = await edgar.figures("ACME", clock())

    assert [(each.value, each.is_restated) for each in figures] == [(500, False), (400, False)]


@pytest.mark.parametrize(("income", "kept"), [(60, [0.78, 0.67]), (6, [0.78, 0.67, 5.98])])
async def test_eps_from_before_a_split_is_left_out_but_not_after_a_correction(
    edgar, sec, clock, income, kept
):
    first, second = "2025-01-01/2025-03-31", "2025-04-01/2025-06-30"
    old_second, filer = "2024-04-01/2024-06-30", sec.add("ACME")
    for filed, eps, incomes in (
        ("2024-08-05", {old_second: 2.48}, {old_second: 60}),
        ("2024-11-05", {YEAR_BEFORE: 3.71}, {YEAR_BEFORE: 60}),
        ("2025-05-05", {first: 5.98}, {first: 99}),
        ("2025-08-05", {second: 0.67, old_second: 0.25}, {old_second: income}),
        ("2025-11-05", {QUARTER: 0.78, YEAR_BEFORE: 0.37}, {YEAR_BEFORE: income}),
    ):
        filer.files("10-Q", filed, EarningsPerShareDiluted=eps, NetIncomeLoss=incomes)

    figures = await edgar.figures("ACME", clock())

    assert [each.value for each in figures if each.item == "Diluted EPS"] == [*kept, 0.37, 0.25]


async def test_a_foreign_filer_is_read_in_its_own_currency(edgar, sec, clock):
    last, before = "2025-01-01/2025-12-31", "2024-01-01/2024-12-31"
    filer = sec.add("ACME").files("20-F", "2026-03-02", "USD", "ifrs-full", Revenue={last: 3})
    filer.files("20-F", "2026-03-02", "TWD", "ifrs-full", Revenue={last: 96, before: 80})

    figures = await edgar.figures("ACME", clock())

    assert [(each.value, each.currency) for each in figures] == [(96, "TWD"), (80, "TWD")]


NINE_MONTHS, YEAR = "2025-01-01/2025-09-30", "2025-01-01/2025-12-31"
LAST_YEAR = "2024-01-01/2024-12-31"


async def derived(edgar):
    figures = await edgar.figures("ACME", datetime(2026, 3, 10, tzinfo=UTC))
    return {each.item: each.value for each in figures if each.is_derived}


async def test_the_fourth_quarter_is_derived_and_says_so_but_not_per_share(edgar, sec, clock):
    filer = sec.add("ACME")
    for form, filed, period, revenue, income, eps, profit in (
        ("10-Q", "2025-04-30", "2024-07-01/2025-03-31", 205_283e6, 74_599e6, 9.99, 141e9),
        ("10-K", "2025-07-30", "2024-07-01/2025-06-30", 281_724e6, 101_832e6, 13.64, 194e9),
    ):
        amounts = {"Revenues": revenue, "NetIncomeLoss": income, "GrossProfit": profit}
        amounts["EarningsPerShareDiluted"] = eps
        filer.files(form, filed, **{name: {period: value} for name, value in amounts.items()})

    lines = statement_facts_text.filed(await edgar.figures("ACME", clock()))

    assert await derived(edgar) == {
        "Revenue": 76_441e6,
        "Net income": 27_233e6,
        "Gross profit": 53e9,
    }
    assert lines[0] == (
        "Revenue, quarter to 2025-06-30: $76.44 billion ($76,441,000,000) "
        "(derived: the year less its earlier quarters; 10-K filed 2025-07-30)"
    )
    assert sum(line.startswith("Gross profit") for line in lines) == 2
    before = await edgar.figures("ACME", datetime(2025, 7, 29, tzinfo=UTC))
    assert not any(each.is_derived for each in before)


@pytest.mark.parametrize(
    ("annual", "quarter"),
    [
        pytest.param({"Revenues": {YEAR: 4000, LAST_YEAR: 3600}}, 1000, id="as usual"),
        pytest.param({"Revenues": {YEAR: 4000, LAST_YEAR: 3601}}, 1000, id="rounded anew"),
        pytest.param({"Revenues": {YEAR: 3200, LAST_YEAR: 2900}}, None, id="a business was sold"),
        pytest.param({"Revenues": {YEAR: 2900}}, None, id="below nothing"),
        pytest.param({"SalesRevenueNet": {YEAR: 3500}}, None, id="another concept"),
        pytest.param({"Revenues": {YEAR: 4000, "2025-10-01/2025-12-31": 990}}, None, id="filed"),
    ],
)
async def test_a_quarter_is_derived_only_from_like_figures(edgar, sec, annual, quarter):
    filer = sec.add("ACME").files("10-K", "2025-02-15", Revenues={LAST_YEAR: 3600})
    filer.files("10-Q", "2025-11-05", Revenues={NINE_MONTHS: 3000})
    filer.files("10-K", "2026-02-15", **annual)

    assert (await derived(edgar)).get("Revenue") == quarter


async def test_a_later_restatement_of_one_side_withdraws_the_quarter(edgar, sec):
    filer = sec.add("ACME").files("10-Q", "2025-11-05", NetIncomeLoss={NINE_MONTHS: 300})
    filer.files("10-K", "2026-02-15", NetIncomeLoss={YEAR: 250})
    assert await derived(edgar) == {"Net income": -50}

    filer.files("10-Q/A", "2026-03-02", NetIncomeLoss={NINE_MONTHS: 200})

    assert await derived(edgar) == {}


async def test_a_class_of_shares_is_respelled_and_the_list_is_read_once(edgar, sec):
    filer = sec.add("BRK-B")

    assert await asyncio.gather(edgar.cik("BRK.B"), edgar.cik("BRK-B")) == [filer.cik] * 2
    with pytest.raises(NoData, match="lists no company with the ticker NOPE"):
        await edgar.cik("NOPE")
    assert len(sec.requests) == 1


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ((404, ""), "has no filed figures for ACME .HTTP 404"),
        ((503, ""), "gave no filed figures for ACME .HTTP 503"),
        ((200, "<html>Maintenance</html>"), "cannot be read"),
        ((200, '{"facts": {"us-gaap": {"Assets": {"units": 7}}}}'), "cannot be read"),
        ((200, " " * (32 * 2**20 + 1)), "over 32 MiB"),
    ],
    ids=range(5),
)
async def test_each_failure_names_its_cause(edgar, acme, sec, clock, failure, cause):
    sec.failures["companyfacts"] = failure

    with pytest.raises(NoData, match=cause):
        await edgar.figures("ACME", clock())


async def test_a_request_to_the_sec_times_out(sec, make_settings, clock, monkeypatch):
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 0.1)
    sec.failures[TICKERS] = HANG

    async with Edgar(make_settings(**sec.env), clock) as edgar:
        with pytest.raises(NoData, match=r"within 0\.1 s"):
            await edgar.cik("ACME")


async def test_an_unreachable_sec_is_reported(sec, make_settings, clock):
    unreachable = {"SEC_BASE_URL": f"http://127.0.0.1:{free_port()}"}

    async with Edgar(make_settings(**sec.env | unreachable), clock) as edgar:
        with pytest.raises(NoData, match="ClientConnectorError"):
            await edgar.cik("ACME")


@pytest.mark.parametrize(("status", "cause"), [(403, "SEC_USER_AGENT"), (429, "limiting requests")])
async def test_a_refusal_pauses_every_client(edgar, acme, sec, make_settings, clock, status, cause):
    sec.failures[TICKERS] = (status, "")
    with pytest.raises(NoData, match=f"{cause}.*wait 10m"):
        await edgar.cik("ACME")
    sec.failures.clear()

    clock.advance(minutes=7)
    async with Edgar(make_settings(**sec.env), clock) as other:
        with pytest.raises(NoData, match=f"{cause}.*wait 10m"):
            await other.cik("ACME")
    assert len(sec.requests) == 1

    clock.advance(minutes=3)
    assert await edgar.cik("ACME") == acme.cik


async def test_the_clients_of_a_process_share_one_rate_limit(make_settings, clock):
    async with rate_limited_edgar() as sec:
        settings = make_settings(**sec.env)
        began = asyncio.get_running_loop().time()

        async with Edgar(settings, clock) as one, Edgar(settings, clock) as other:
            await asyncio.gather(*(each.get("www", TICKERS, "list") for each in [one, other, one]))

    assert sec.requests[-1][2] - began >= 2 / 4  # Four requests a second.


async def test_with_no_user_agent_nothing_is_asked(doctor, sec, make_settings, clock):
    variables = {"SEC_BASE_URL": sec.url, "COMMITTEE_MARKET_DATA": "."}
    settings = make_settings(**variables)

    async with Edgar(settings, clock) as edgar:
        with pytest.raises(NoData, match="set SEC_USER_AGENT"):
            await edgar.cik("ACME")
    assert "filings" not in await doctor(**variables)
    assert sec.requests == []


def test_with_market_data_off_only_a_base_url_is_asked(sec, make_settings, clock):
    assert Edgar(make_settings(SEC_USER_AGENT=sec.user_agent), clock).is_off
    assert not Edgar(make_settings(**sec.env), clock).is_off


@pytest.mark.parametrize("agent", ["Quiet Desk", "Désk me@example.com", "a\nb me@example.com"])
def test_a_user_agent_that_the_sec_would_refuse_is_refused_unquoted(make_settings, agent):
    with pytest.raises(UserError, match="SEC_USER_AGENT must be a name and an email") as refusal:
        make_settings(SEC_USER_AGENT=agent)
    assert agent not in str(refusal.value)


async def test_the_doctor_tries_the_user_agent_and_never_shows_it(doctor, sec, make_settings):
    sec.add("AAPL")
    settings = make_settings(**sec.env)
    accepted = (await doctor(**sec.env))["filings"]
    sec.failures[TICKERS] = (403, "")
    refused = (await doctor(**sec.env))["filings"]

    assert (accepted.status, refused.status) == ("ok", "failure")
    assert sec.user_agent not in repr((accepted, refused, settings))
