"""The shapes in which Yahoo gives bars, and how far back it keeps them."""

from datetime import datetime, time, timedelta
from struct import pack, unpack
from zoneinfo import ZoneInfo

REACH_DAYS = {"1m": 30, "5m": 60, "60m": 730}
_OFFSET = {"timezone": "EST", "gmtoffset": -18000}


def out_of_reach(query, now):
    if (interval := query.get("interval")) not in REACH_DAYS or "period1" not in query:
        return None
    first, end = int(query["period1"]), int(query["period2"])
    if now.timestamp() - first > REACH_DAYS[interval] * 86400:
        return f"{interval} is asked for from too long ago"
    is_long = min(end, now.timestamp()) - first > 8 * 86400
    return "1m is asked for over 8 days" if interval == "1m" and is_long else None


def chart(symbol, listing, query, now):
    zone = ZoneInfo(listing.zone)
    opens = time(9, 30) if listing.kind in ("EQUITY", "ETF", "INDEX") else time()

    def hours(day):
        return {"start": unix(day, opens, zone), "end": unix(day, listing.closes, zone)} | _OFFSET

    today = now.astimezone(zone).date()
    first, end = int(query.get("period1", 0)), int(query.get("period2", 2**40))
    if (interval := query.get("interval")) in REACH_DAYS:
        bars = _intraday(listing, interval, listing.traded_at or now)
    else:
        daily = _daily(listing, today)[-{"1d": 1, "5d": 5}.get(query.get("range"), 0) :]
        bars = {unix(day, opens, zone): bar for day, bar in daily}
    bars = {at: bar for at, bar in bars.items() if first <= at < end}
    splits = {unix(day, opens, zone): ratio for day, ratio in listing.splits.items()}
    columns = {
        name: [_float32(bar[index]) for bar in bars.values()]
        for index, name in enumerate(("open", "high", "low", "close", "volume"))
    }
    meta = {
        "symbol": symbol,
        "currency": "USD",
        "instrumentType": listing.kind,
        "exchangeTimezoneName": listing.zone,
        "regularMarketPrice": listing.price,
        "regularMarketTime": int((listing.traded_at or now).timestamp()),
        "priceHint": 2,
        "validRanges": ["1d", "5d", "1mo", "1y", "max"],
        "currentTradingPeriod": dict.fromkeys(("pre", "regular", "post"), hours(today)),
    }
    if interval in REACH_DAYS:
        meta["tradingPeriods"] = [[hours(day)] for day in listing.bars]
    events = {
        str(at): {"date": at, "numerator": ratio, "denominator": 1, "splitRatio": ""}
        for at, ratio in splits.items()
    }
    paid = {unix(day, opens, zone): amount for day, amount in listing.dividends.items()}
    dividends = {str(at): {"date": at, "amount": paid[at]} for at in paid if at in bars}
    return {
        "meta": meta,
        "timestamp": list(bars),
        "events": {k: v for k, v in (("splits", events), ("dividends", dividends)) if v},
        "indicators": {
            "quote": [columns],
            "adjclose": [{"adjclose": [close and close * 0.9 for close in columns["close"]]}],
        },
    }


def _intraday(listing, interval, traded_at):
    """The bars begun so far. While one is forming, the last trade follows in a row of its own."""
    rows = {at: bar for at, bar in listing.intraday.get(interval, {}).items() if at <= traded_at}
    if rows and max(rows) < traded_at < max(rows) + timedelta(minutes=int(interval[:-1])):
        rows[traded_at] = (*[rows[max(rows)][3]] * 4, 0)
    return {int(at.timestamp()): bar for at, bar in rows.items()}


def _daily(listing, today):
    """Once its day is over, a currency's bar has its open in place of its close."""
    return [
        (day, (*bar[:3], bar[0], 0) if listing.kind == "CURRENCY" and day < today else bar)
        for day, bar in listing.bars.items()
    ]


def unix(day, at, zone):
    return int(datetime.combine(day, at, zone).timestamp())


def _float32(value):
    return value and unpack("f", pack("f", value))[0]
