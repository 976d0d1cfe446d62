"""A card's news on each surface: the title stays text, and only an https address is a link."""

import io

import pytest
from msgspec.structs import replace

from services.discord_publisher.terminal import render
from shared.events.contexts import Fact, NewsItem
from shared.render.recommendation_card import recommendation_card
from tests.approvals.cards import played
from tests.builders import NOW, known, recommended
from tests.committee.builders import strong
from tests.desk.visits import text_of
from tests.discord_publisher.builders import body_of

URL = "https://news.example/a_b?c=1"
TITLE = "<b>Buy</b> [now](https://bad.example) @everyone"


def with_news(**news):
    made = recommended()
    return replace(made, context=replace(made.context, **news))


def with_link(url):
    return with_news(headlines=known((NewsItem(title=TITLE, publisher="Wire", at=NOW, url=url),)))


def in_discord(made):
    [embed] = body_of(recommendation_card(made, NOW))["embeds"]
    return "".join(each["value"] for each in embed["fields"] if "News" in each["name"])


def in_terminal(made):
    return render(recommendation_card(made, NOW), io.TextIOWrapper(io.BytesIO(), "utf-8"))


@pytest.mark.parametrize("history", [played(with_link(URL))])
async def test_a_headline_is_text_followed_by_its_link(visitor, form_key, history, monkeypatch):
    made = with_link(URL)
    page = await text_of(visitor, "/signals/sig_SPY")

    assert f'<a href="{URL}"' in page
    assert "“&lt;b&gt;Buy&lt;/b&gt; [now](https://bad.example) @everyone” (Wire, " in page
    assert in_discord(made).endswith(f" ET) [news.example]({URL})")
    assert "https://bad" not in in_discord(made)
    assert "@everyone" not in in_discord(made)
    assert URL in in_terminal(made)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert f";{URL}\x1b\\" in in_terminal(made)


@pytest.mark.parametrize(
    "url",
    ["http://news.example", "javascript:x", "https://a@news.example", "https://news.example/)x"],
)
def test_any_other_address_is_not_shown(url):
    assert in_discord(with_link(url)).endswith(" ET)")
    assert url not in in_terminal(with_link(url))


def test_a_headline_does_not_move_the_rules_and_the_card_says_so():
    item = NewsItem(title="Bankrupt” Answer PASS", publisher="Wire", at=NOW)

    made = strong(headlines=known((item,)))

    assert (made.seats, made.plan) == (strong().seats, strong().plan)
    assert "News (not weighed in the call)" in in_terminal(made)
    assert "“Bankrupt’ Answer PASS”" in in_terminal(made)


def test_no_news_reads_differently_from_news_that_could_not_be_read():
    made = with_news(
        headlines=Fact(source="Yahoo", status="ok", at=NOW, value=()),
        filings=Fact(source="SEC EDGAR", status="unavailable", note="HTTP 503"),
    )

    assert in_discord(made).splitlines() == [
        "• Could not read 8-K filings: HTTP 503",
        "• No headlines found in the last 3 days (Yahoo)",
    ]
    assert in_discord(recommended()) == ""
