"""Folds the journal's events. Only the periods that an event can change are folded again."""

from collections.abc import Iterable
from datetime import date, datetime

import msgspec

from shared.events.base import Event
from shared.events.journal import Fill, JournalChanged, JournalEvent, StopMoved, TradeNoted
from shared.portfolio.journal import Journal
from shared.portfolio.packed import Packed, Row
from shared.portfolio.periods import Annotations, Origins, Period, fold_periods, new_trade_id
from shared.portfolio.symbols import instrument_of
from shared.trading.hours import new_york_date


class LedgerState(msgspec.Struct, frozen=True, kw_only=True):
    """All that later events are folded onto. Nothing in it is changed in place."""

    length: int = 0
    recorded: int = 0  # How many fills were ever added or corrected.
    tickers: dict[str, list[Period]] = {}
    unconfirmed: frozenset[str] = frozenset()
    origins: Packed[Origins] = Packed.of({})
    first_versions: Packed[dict[str, Fill]] = Packed.of({})  # Of fills since changed or removed.
    annotations: Packed[Annotations] = Packed.of({})
    request_ids: Packed[set[str]] = Packed.of(set())


class Ledger:
    """Takes the journal's events in order, and gives the `Journal` that they amount to."""

    def __init__(self, state: LedgerState | None = None) -> None:
        self.state = state or LedgerState()
        self._journal: Journal | None = None

    @property
    def length(self) -> int:
        return self.state.length

    @property
    def ever_added(self) -> dict[str, Fill]:
        """As first recorded, even if changed or removed."""
        state = self.state
        fills = Journal(tickers=state.tickers).fills | state.first_versions.value
        return {fill_id: fills[fill_id] for fill_id in state.origins.value}

    def has_request(self, request_id: str) -> bool:
        return request_id in self.state.request_ids.value

    def copy(self) -> "Ledger":
        return Ledger(self.state)

    def apply(self, events: Iterable[Event], length: int | None = None) -> None:
        """`length` is the trail's, if it is not just one more for each event."""
        draft, count = _Draft(self.state), 0
        for event in events:
            draft.apply(event)
            count += 1
        self.state = draft.folded(self.length + count if length is None else length)
        self._journal = None

    def journal(self, now: datetime) -> Journal:
        if not (self._journal and self._journal.is_current_at(now)):
            state = self.state
            self._journal = Journal(
                state.length, state.tickers, state.origins, state.unconfirmed, now
            )
        return self._journal


class _Draft:
    """A state while events are applied to it."""

    def __init__(self, state: LedgerState) -> None:
        self._state, self._recorded = state, state.recorded
        self._origins, self._unconfirmed = dict(state.origins.value), set(state.unconfirmed)
        self._first_versions = dict(state.first_versions.value)
        self._annotations = dict(state.annotations.value)
        self._request_ids = set(state.request_ids.value)
        self._kept = dict(state.tickers)  # The periods that no event has reopened.
        self._reopened: dict[str, dict[str, Row[Fill]]] = {}  # Each ticker's other fills, by id.

    def apply(self, event: Event) -> None:
        if isinstance(event, JournalChanged):
            self._change(event)
        elif isinstance(event, TradeNoted | StopMoved):
            self._annotations[event.trade_id] = [*self._annotations.get(event.trade_id, ()), event]
            for ticker, periods in self._state.tickers.items():
                for each in periods:
                    if event.trade_id in each.trade_ids.value | each.merged_ids.value:
                        self._reopen(ticker, each.last_day)
        if isinstance(event, JournalEvent) and event.request_id:
            self._request_ids.add(event.request_id)

    def folded(self, length: int) -> LedgerState:
        tickers = dict(self._kept)
        for name, fills in self._reopened.items():
            rows, earlier = [*fills.values()], tickers.get(name, [])
            tickers[name] = fold_periods(name, earlier, rows, self._origins, self._annotations)
        return LedgerState(
            length=length,
            recorded=self._recorded,
            tickers={name: tickers[name] for name in sorted(tickers) if tickers[name]},
            unconfirmed=frozenset(self._unconfirmed),
            origins=Packed.of(self._origins),
            first_versions=Packed.of(self._first_versions),
            annotations=Packed.of(self._annotations),
            request_ids=Packed.of(self._request_ids),
        )

    def _change(self, event: JournalChanged) -> None:
        origins = self._origins
        for fill_id in (*event.removed, *(fill.id for fill in event.added)):
            self._unconfirmed.discard(fill_id)
            if fill_id in origins and (old := self._reopen(origins[fill_id][2]).pop(fill_id, None)):
                self._first_versions.setdefault(fill_id, old[1])
        if event.by.surface == "assistant":
            self._unconfirmed.update(fill.id for fill in event.added)
        for fill in event.added:
            ticker = instrument_of(fill.symbol).ticker
            day = date.min if fill.is_summary else new_york_date(fill.at)
            self._reopen(ticker, day)[fill.id] = (self._recorded,), fill
            self._recorded += 1
            known = origins.get(fill.id) or origins.get(fill.replaces or "")
            number, trade_id = known[:2] if known else (len(origins), new_trade_id(fill.id))
            origins[fill.id] = number, trade_id, ticker
        for kept, derived in event.kept_ids.items():
            for fill_id, (number, trade_id, ticker) in origins.items():
                if trade_id == derived:
                    origins[fill_id] = number, kept, ticker
                    self._reopen(ticker)

    def _reopen(self, ticker: str, day: date = date.min) -> dict[str, Row[Fill]]:
        """The ticker's fills that will be folded again: its last period's, and from that day on."""
        kept, is_first = self._kept.get(ticker, []), ticker not in self._reopened
        fills = self._reopened.setdefault(ticker, {})
        while kept and (is_first or kept[-1].last_day >= day):
            fills |= kept[-1].fills_by_id
            kept = self._kept[ticker] = kept[:-1]
            is_first = False
        return fills
