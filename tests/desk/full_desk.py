"""A desk with long content on every page."""

from datetime import timedelta

from shared.events.contexts import NewsItem
from shared.events.notices import NoticeRequested, TradeNotice
from shared.events.verdicts import SignalRejected
from shared.events.whales import WhalePrompted
from tests.builders import NOW, a_regime, a_signal, admitted, known, received, unknown
from tests.committee.builders import DOWNTREND, due, long, strong
from tests.committee.option_builders import card as with_options
from tests.desk.test_trades import SHARES, SPREAD
from tests.earnings.quarters import a_study
from tests.research.reports import failed, finished, progressed, requested
from tests.shared.graded import carded, each, graded, stopped, with_option

STRATEGY = "Opening range breakout with volume confirmation"
SENTENCE = "The volume dried up before the close, and the sector did not confirm the move. "


def heavy_card():
    """A card with several option orders, news, and warnings of earnings and of stale data."""
    news = NewsItem(title=SENTENCE, publisher="Wire", at=NOW, url="https://news.example/a")
    return with_options(
        long("SPY", score=95),
        rules={"risk": {"account_size": 100_000}},
        headlines=known((news,)),
        regime=a_regime("TORO_MAJOR", status="stale"),
        ticker_events=known((due(9, "Earnings (estimated)"),)),
        macro_events=known((due(1, "CPI", "macro", "high"),)),
        book=unknown("there is no positions file"),
    )


def history():
    heavy, second = heavy_card(), strong(long(score=40), technicals=DOWNTREND)
    whale = a_signal("GOOGL", alert_type="whale_hunter", price=171.25)
    events = [*each([2, 2, -1] * 3, carded), *stopped(-1, signal=a_signal("XLF"))]
    events += carded(2, signal=(won := a_signal("MSFT")), at=NOW - timedelta(days=3))
    events += [received(won), with_option(graded(won, 2), 120)]
    for ticker in ("BRK.B", "KO"):
        signal = a_signal(ticker, alert_type="custom", strategy=STRATEGY)
        verdict = SignalRejected(
            at=NOW, signal=signal, regime=a_regime(), gate="score", reason=SENTENCE
        )
        events += [received(signal), verdict]
    for made in (second, heavy):
        events += [received(made.signal), admitted(made.signal), made]
    return [
        *events,
        received(whale, NOW - timedelta(seconds=1)),
        WhalePrompted(at=NOW, signal=whale, deadline=NOW + timedelta(minutes=30)),
        *a_study(),
        *(requested("done"), finished(job_id="done")),
        *(requested("failed"), failed(SENTENCE, "failed")),
        *(requested("running"), progressed("systems", "started", job_id="running")),
    ]


async def record_trades(post, bus):
    """Returns the path of an open trade's page."""
    closed = await post("/fills", **SHARES | {"symbol1": "GOOGL"})
    await post("/fills", **SHARES | {"symbol1": "GOOGL", "side1": "sell", "price1": "1,262.50"})
    await post(f"{closed.url.path}/note", note=SENTENCE * 3, tags=f"swing, {STRATEGY[:30]}")
    await post("/fills", **SHARES | {"symbol1": "BRK.B", "quantity1": "125,000.125"})
    path = (await post("/fills", **SPREAD)).url.path
    about = TradeNotice(kind="stop", key="stop", trade_id=path.rpartition("/")[2])
    notice = {"topic": "trade", "title": "KO reached its stop", "text": SENTENCE}
    await bus.append(NoticeRequested(at=NOW, trade=about, **notice))
    return path
