"""Headlines and 8-Ks, from the sources to a card's context."""

import asyncio
from contextlib import asynccontextmanager
from datetime import timedelta

import pytest

from services.context import news
from services.context.build_context import gather_context
from services.context.sources import open_sources
from shared.api.news import read_news
from shared.events.contexts import NewsItem
from shared.market import open_market
from shared.market.headlines import Story, choose_headlines
from shared.market.source import NoData
from shared.market.yahoo.news import REQUESTS_A_MINUTE, read_stories
from tests.builders import NOW, a_signal
from tests.fakes.edgar import fake_edgar
from tests.fakes.yahoo import TOO_MANY, fake_yahoo
from tests.fakes.yahoo_news import story

HOUR = timedelta(hours=1)
RECALL = "Acme recalls its rockets"


@pytest.fixture
def yahoo(desk):
    desk.variables["COMMITTEE_MARKET_DATA"] = "yahoo"
    with fake_yahoo(desk.clock) as yahoo:
        stories = [story(RECALL, NOW - HOUR, ["ACME"])]
        yahoo.add("ACME", name="Acme Rockets, Inc.", sector="Industrials", news=stories)
        desk.market = desk.source()
        yield yahoo


@pytest.fixture
async def edgar(desk):
    async with fake_edgar() as edgar:
        desk.variables |= edgar.env
        edgar.add("AAPL")
        edgar.add("ACME").reports(NOW - 2 * HOUR, items="2.02,4.02,9.01")
        yield edgar


def titles(fact):
    return None if fact.value is None else [each.title for each in fact.value]


async def read(desk, ticker="ACME", as_of=None):
    return await read_news(desk.settings, desk.source(), desk.clock, ticker, as_of)


@asynccontextmanager
async def cards(desk):
    async with open_sources(desk.settings, desk.source(), desk.clock) as sources:
        yield sources, lambda: gather_context(desk.bus, sources, a_signal("ACME"))


@pytest.fixture
def long_wait(monkeypatch):
    """So that a busy machine is still prompt, and a card that did wait would time out."""
    monkeypatch.setattr(news, "PROMPT_SECONDS", 60)


async def test_old_repeated_and_unrelated_stories_are_left_out(desk, yahoo):
    many = ["ACME", "MSFT", "NVDA"]
    yahoo.listings["ACME"].news += [
        story("ACME Recalls Its Rockets!", NOW, ["ACME"], url="https://copy.example/1"),
        story(RECALL, NOW - 90 * 24 * HOUR, ["ACME"], url="https://last.example/quarter"),
        story("Acme names a new chief", NOW - 73 * HOUR, ["ACME"]),
        story("Acme, tomorrow", NOW + HOUR, ["ACME"]),
        story("Stocks to watch today", NOW, many),
        story("Acme Brick is sold", NOW, ["BRK-B"]),
        story("Why the Fed may wait", NOW),
        story("Microsoft picks Acme's engines", NOW - 2 * HOUR, many),
        story("Launch is delayed", NOW - 3 * HOUR, ["ACME"], url="http://plain.example"),
        {"__typename": "AssetError"},
        *[story(f"Market wrap {number}", NOW, many) for number in range(20)],
    ]

    found = (await read(desk)).headlines

    assert titles(found) == [RECALL, "Microsoft picks Acme's engines", "Launch is delayed"]
    first = found.value[0]
    assert (first.publisher, first.at) == ("Newswire", NOW - HOUR)
    assert first.url == "https://finance.yahoo.com/news/acme-recalls-its-rockets.html"
    assert found.value[-1].url is None
    assert yahoo.counts["news"] == 1


@pytest.mark.parametrize(
    ("symbol", "company", "title", "is_tagged", "is_kept"),
    [
        ("NVDA", "NVIDIA Corporation", "Nvidia's chips sell out", False, True),
        ("AMZN", "Amazon.com, Inc.", "Amazon cuts prices", False, True),
        ("DIS", "The Walt Disney Company", "Disney raises prices", True, True),
        ("GM", "General Motors Company", "GM cuts jobs", True, True),
        ("GM", "General Motors Company", "General Mills cuts jobs", True, False),
        ("TGT", "Target Corporation", "Nvidia gets a new price target", False, False),
        ("LLY", "Eli Lilly and Company", "Stocks and bonds fall", True, False),
        ("AI", "C3.ai, Inc.", "The AI boom", False, False),
        ("SPY", None, "Stocks and bonds fall", True, True),
    ],
)
def test_a_story_about_several_tickers_must_name_ours(symbol, company, title, is_tagged, is_kept):
    tags = frozenset([symbol, "X", "Y"] if is_tagged else [])
    stories = [Story(NewsItem(title=title, publisher="Wire", at=NOW), tags)]

    assert bool(choose_headlines(stories, symbol, company, NOW)) == is_kept


def test_adverts_and_malformed_articles_are_left_out():
    content = {"title": "A\nB", "pubDate": "2026-03-10T12:00:00Z", "contentType": "STORY"}
    articles = [{"content": content, "ad": [{}]}, {"content": {"title": 1}}, {"content": content}]

    assert [each.item.title for each in read_stories(articles)] == ["A B"]


@pytest.mark.parametrize(
    "failure", [TOO_MANY, (404, ""), (200, "<html>"), (200, {"data": None, "errors": [{}]})]
)
async def test_failed_news_is_unknown_and_costs_prices_nothing(desk, yahoo, failure):
    await desk.market.connect()
    yahoo.news_failure = failure

    found = (await read(desk)).headlines

    assert (found.status, found.value) == ("unavailable", None)
    assert (await desk.market.quote("ACME", "stock", NOW)).price == 100
    assert await desk.market.sector("ACME", NOW) == "Industrials"
    assert (yahoo.counts["news"], yahoo.counts["crumb"]) == (1, 1)


async def test_news_has_its_own_rate_limit(desk, yahoo):
    symbols = [f"X{number}" for number in range(REQUESTS_A_MINUTE + 1)]
    reads = (desk.market.headlines(each, "index", NOW) for each in symbols)

    *allowed, refused = await asyncio.gather(*reads, return_exceptions=True)

    assert allowed == [[]] * REQUESTS_A_MINUTE
    assert "at most 30 tickers a minute" in str(refused)


async def test_the_past_sees_nothing_later(desk, yahoo, edgar):
    edgar.filers[-1].reports(NOW - 30 * HOUR, items="5.02")
    edgar.filers[-1].reports(NOW - 300 * HOUR, items="1.01")

    found = await read(desk, as_of=NOW - 3 * HOUR)

    assert found.headlines.note == "Yahoo's headlines cannot be read as of a past time"
    assert titles(found.filings) == ["8-K: change of directors or officers, or of their pay"]
    with pytest.raises(NoData, match="past time"):
        await open_market("yahoo", desk.clock, backtest=True).headlines("ACME", "stock", NOW)
    assert yahoo.counts["news"] == 0


async def test_a_company_that_files_no_8_ks_is_not_said_to_have_none(desk, edgar):
    edgar.add("FAR").reports(NOW, form="6-K")

    assert (await read(desk, "FAR")).filings is None
    assert (await read(desk, "UNLISTED")).filings is None


async def test_the_first_card_has_its_news_though_its_prices_come_first(
    desk, yahoo, edgar, long_wait
):
    async with cards(desk) as (sources, card):
        await sources.news.warm_up(NOW)
        await sources.news.take(a_signal("SPY"), NOW)
        await desk.market.headlines("SPY", "stock", NOW)
        yahoo.giving_news.clear()
        edgar.answering.clear()
        first = asyncio.create_task(card())
        await asyncio.wait([first], timeout=0.4)
        yahoo.giving_news.set()
        edgar.answering.set()
        context = await first
        await card()

    assert titles(context.headlines) == [RECALL]
    [filing] = context.filings.value
    assert filing.title == (
        "8-K: financial results; earlier financial statements cannot be relied on"
    )
    assert filing.at == NOW - 2 * HOUR
    assert filing.url.startswith("https://www.sec.gov/Archives/edgar/data/9000002/")
    assert (yahoo.counts["news"], len(edgar.requests)) == (2, 3)


async def test_hung_sources_delay_no_card_and_a_later_card_has_their_news(
    desk, yahoo, edgar, long_wait
):
    yahoo.giving_news.clear()
    edgar.answering.clear()
    async with cards(desk) as (_, card), asyncio.timeout(8):
        first = await card()
        yahoo.giving_news.set()
        edgar.answering.set()
        while not ((later := await card()).headlines.value and later.filings.value):
            await asyncio.sleep(0.02)

    assert first.quote.value == 100
    assert first.headlines.note == "Yahoo had not answered yet; re-evaluate to try again"
    assert (first.headlines.value, first.filings.value) == (None, None)
    assert titles(later.headlines) == [RECALL]


async def test_a_source_that_turns_slow_is_not_waited_for_again(desk, edgar, monkeypatch):
    edgar.add("BOLT")
    async with cards(desk) as (sources, card), asyncio.timeout(8):
        monkeypatch.setattr(news, "PROMPT_SECONDS", 60)
        await sources.news.warm_up(NOW)
        edgar.answering.clear()
        monkeypatch.setattr(news, "PROMPT_SECONDS", 0.05)
        first = await card()
        monkeypatch.setattr(news, "PROMPT_SECONDS", 60)
        second = await gather_context(desk.bus, sources, a_signal("BOLT"))

    assert first.filings.status == second.filings.status == "unavailable"


async def test_earlier_news_is_shown_as_stale_when_the_source_fails(desk, yahoo, long_wait):
    async with cards(desk) as (_, card), asyncio.timeout(8):
        while not (await card()).headlines.value:
            await asyncio.sleep(0.02)
        yahoo.news_failure = 503, ""
        desk.clock.advance(hours=1)
        found = (await card()).headlines

    assert (found.status, found.at, titles(found)) == ("stale", NOW, [RECALL])
    assert found.note == "Yahoo gave no news for ACME (HTTP 503)"
