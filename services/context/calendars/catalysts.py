"""The coming catalysts, and whether the calendars can be trusted to hold them all."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache

from msgspec.structs import replace

from services.context.calendars.countries import US, WORLD, label_of, labelled
from services.context.calendars.parse_file import EARNINGS, EX_DIVIDEND, CalendarFile, Entry
from shared.events.alerts import Signal
from shared.events.contexts import CATALYST_DAYS, Catalyst, Fact
from shared.formats.numbers import show_span
from shared.formats.text import clip, join_words, one_line
from shared.formats.times import show_date
from shared.market.sectors import FUND_SECTORS
from shared.trading.catalysts import is_high_impact
from shared.trading.holding import hold_ends, hold_of
from shared.trading.hours import new_york_date

CALENDAR = "calendar files"

CALENDAR_MAX_AGE = timedelta(days=14)
WEEK_AHEAD = timedelta(days=7)  # Files that end sooner are topped up from market data.
MAX_CATALYSTS = 60
_MAX_NOTES = 4

Catalysts = tuple[Catalyst, ...]


def days_listed(signal: Signal, now: datetime) -> int:
    """How far ahead a ticker's own events are listed: at least to the end of the hold."""
    last_day = new_york_date(hold_ends(signal.asset, now, hold_of(signal)))
    return max(CATALYST_DAYS, (last_day - new_york_date(now)).days)


def events_for_economies(
    files: Sequence[CalendarFile], now: datetime, economies: Sequence[str] = (US,)
) -> Fact[Catalysts]:
    """The events of those economies, and those that name no country."""
    macro = [entry for file in files for entry in file.entries if _is_macro(entry)]
    wanted = (None, *economies)
    events = [entry.catalyst for entry in macro if entry.economy in (WORLD, *wanted)]
    # A file of other countries' events alone does not show that these have none.
    covering = [
        file if any(each.economy in wanted for each in file.entries) else file._replace(entries=())
        for file in files
    ]
    fact = _from_files(covering, events, now, CATALYST_DAYS)
    covered = {entry.economy or US for entry in macro}
    if US in economies and US not in covered and fact.status == "ok":
        fact = replace(fact, status="stale", note="no calendar file lists US events")
    unlisted = [label_of(each) for each in economies if each != US and each not in covered]
    gaps = [f"no calendar file lists events of {join_words(unlisted)}"] if unlisted else []
    return replace(fact, note=_note([*gaps, fact.note]))


def market_has_more(fact: Fact[Catalysts], economies: Sequence[str], now: datetime) -> bool:
    """Market data lists US releases alone. A file of this week's events lacks next week's."""
    if US not in economies or fact.status != "ok":
        return US in economies
    ends_on = max((each.date for each in fact.value or ()), default=date.min)
    return ends_on < new_york_date(now) + WEEK_AHEAD


def with_us_releases(
    fact: Fact[Catalysts],
    answer: Iterable[Catalyst],
    market: str,
    economies: Sequence[str],
    now: datetime,
) -> Fact[Catalysts]:
    """Add the market's releases, but only after the last day that up-to-date files cover."""
    if fact.status == "ok" and fact.value:
        answer = [each for each in answer if each.date > fact.value[-1].date]
    if len(economies) > 1:
        answer = [replace(each, event=labelled(each.event, US)) for each in answer]
    return with_market(fact, answer, market, now, CATALYST_DAYS)


def _is_macro(entry: Entry) -> bool:
    return not entry.tickers


def _is_earnings(entry: Entry) -> bool:
    return entry.catalyst.type == EARNINGS


def of_stock(
    files: Sequence[CalendarFile], ticker: str, now: datetime, days: int = CATALYST_DAYS
) -> Fact[Catalysts]:
    """Files that list only dividends, say, do not show that no earnings are due."""
    fact = _from_files(files, _listed(files, ticker), now, days, ticker)
    if fact.status != "ok" or ticker in FUND_SECTORS or next_earnings(files, ticker, now):
        return fact
    return replace(fact, note=_note([f"the files give no next earnings for {ticker}", fact.note]))


def of_other_asset(
    files: Sequence[CalendarFile], ticker: str, now: datetime, days: int
) -> Fact[Catalysts]:
    """An index, a future, a currency or a coin has no earnings, so none can be missing."""
    value, notes = _in_window(_listed(files, ticker), now, days)
    return Fact(source=CALENDAR, status="ok", at=now, value=value, note=_note(notes))


def next_earnings(
    files: Sequence[CalendarFile], ticker: str, now: datetime, of_market: Iterable[Catalyst] = ()
) -> Catalyst | None:
    """The next earnings, however far off: an option may expire past the days listed."""
    known, today = (*_listed(files, ticker), *of_market), new_york_date(now)
    coming = [each for each in known if each.type == EARNINGS and each.date >= today]
    return min(coming, key=lambda each: each.date, default=None)


def with_market(
    fact: Fact[Catalysts], answer: Iterable[Catalyst], market: str, now: datetime, days: int
) -> Fact[Catalysts]:
    """Merge in the market's events. They are current, so the result is not stale."""
    tidy = (replace(each, event=one_line(each.event)) for each in answer)
    value, cut = _in_window([*(fact.value or ()), *tidy], now, days)
    source = market if fact.value is None else f"{CALENDAR} and {market}"
    return Fact(source=source, status="ok", at=now, value=value, note=_note([fact.note, *cut]))


def without_market(fact: Fact[Catalysts], why: str) -> Fact[Catalysts]:
    if fact.value is not None:
        return fact
    return replace(fact, note=_note([fact.note or "no calendar file lists any", why]))


def _from_files(
    files: Sequence[CalendarFile],
    events: Sequence[Catalyst],
    now: datetime,
    days: int,
    ticker: str = "",
) -> Fact[Catalysts]:
    """Stale unless up-to-date files list earnings, for a ticker, or else economic events."""
    what, covers = ("earnings dates", _is_earnings) if ticker else ("economic events", _is_macro)
    value, cut = _in_window(events, now, days)
    unreadable = [row for file in files for row in file.bad_rows]
    stale_reasons = [file.fault for file in files if file.fault]
    stale_reasons += [row.note for row in unreadable if row.ticker in ("", ticker)]
    bad_rows = [row.note for row in unreadable if row.ticker not in ("", ticker)]
    saved = []
    for file in files:
        dates = [entry.catalyst.date for entry in file.entries if covers(entry)]
        if not dates or file.saved_at is None:
            continue
        saved.append(file.saved_at)
        if max(dates) < new_york_date(now):
            stale_reasons.append(f"{file.name} ran out of {what} on {show_date(max(dates))}")
        elif now - file.saved_at > CALENDAR_MAX_AGE:
            stale_reasons.append(f"{file.name} was last saved {show_span(now - file.saved_at)} ago")
    if not saved and not value:
        return Fact(source=CALENDAR, status="unavailable", note=_note(stale_reasons + bad_rows))
    if not saved:
        stale_reasons.append(f"no calendar file lists {what}")
    return Fact(
        source=CALENDAR,
        status="stale" if stale_reasons else "ok",
        at=min(saved, default=None),
        value=value,
        note=_note(stale_reasons + cut + bad_rows),
    )


def _listed(files: Sequence[CalendarFile], ticker: str) -> list[Catalyst]:
    ticker = ticker.replace("-", ".")
    return [entry.catalyst for file in files for entry in file.entries if ticker in entry.tickers]


def _in_window(
    catalysts: Sequence[Catalyst], now: datetime, days: int
) -> tuple[Catalysts, list[str]]:
    """Soonest first and each once, with a note if a major one had to be left out."""
    if not catalysts:
        return (), []
    today = new_york_date(now)
    unique: dict[object, Catalyst] = {}
    for each in catalysts:
        if 0 <= (each.date - today).days <= days:
            name = each.type if each.type in (EARNINGS, EX_DIVIDEND) else each.event.lower()
            unique.setdefault((each.date, name.removeprefix("us ")), each)
    # If some must go, a rate decision in three weeks outranks a bill auction tomorrow.
    ranked = sorted(unique.values(), key=lambda each: (not _is_major(each), each.date))
    kept = tuple(sorted(ranked[:MAX_CATALYSTS], key=lambda each: each.date))
    # Yahoo lists some 200 releases a month. The far-off minor ones are no loss.
    cut = any(map(_is_major, ranked[MAX_CATALYSTS:]))
    return kept, [f"only {len(kept)} of {len(ranked)} events are listed"] if cut else []


def _is_major(catalyst: Catalyst) -> bool:
    return catalyst.type == EARNINGS or is_high_impact(catalyst)


def _note(parts: Iterable[str | None]) -> str | None:
    return _join_notes(*filter(None, parts))


@lru_cache(maxsize=64)
def _join_notes(*notes: str) -> str | None:
    more = [f"and {len(notes) - _MAX_NOTES} more"] if len(notes) > _MAX_NOTES else []
    return clip("; ".join([*notes[:_MAX_NOTES], *more]), 800) or None
