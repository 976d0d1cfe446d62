"""A run's data and documents. Each is recorded as it is read, so a resumed run reads the same."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from services.research.evidence import Exhibit
from services.research.materials import Document, passages, routed, text_of
from services.research.reply_types import DataRequest
from services.research.run_plan import Assignment
from services.research.scope import tickers_in
from services.research.select_specialists import Seat
from services.research.text_checks import overlap
from shared.bus import Step
from shared.core.errors import UserError
from shared.core.tasks import gather_or_cancel
from shared.events.jobs import JobRequested
from shared.events.research import Objective
from shared.market.company_data import CompanyData, Topic, TopicData
from shared.trading.hours import new_york_date
from shared.trading.tickers import normalize_ticker

MAX_SUMMARIES = 8
WHOLE_DOCUMENT_CHARS = 7000
DOCUMENTS_A_CLAIM, PASSAGE_CHARS = 3, 1500

_MAY_ASK: Mapping[str, tuple[Topic, ...]] = {
    "screener": ("peers",),
    "fundamental": ("statements", "ratios", "estimates"),
    "technical": ("prices",),
    "incentives": ("insiders",),
    "verifier": ("filings",),
}


def topics_for(agent: str, objective: Objective) -> tuple[Topic, ...]:
    """What an agent may ask of the data layer."""
    return _MAY_ASK.get(agent, ()) if objective == "invest" else ()


class Library:
    def __init__(
        self, step: Step[JobRequested], assignment: Assignment, data: CompanyData, data_dir: Path
    ) -> None:
        self._step, self._assignment, self._data, self._data_dir = step, assignment, data, data_dir
        self._fetched: dict[tuple[Topic, str], TopicData] = {}
        self._fetching: dict[tuple[Topic, str], asyncio.Lock] = {}
        self._shown: dict[Seat, list[Exhibit]] = {}
        self._gaps: set[str] = set()

    @property
    def exhibits(self) -> list[Exhibit]:
        """Everything that was read, in an order that does not depend on who was quickest."""
        data = (_exhibit(each) for each in self._fetched.values() if each.lines)
        shown = (each for papers in self._shown.values() for each in papers)
        return sorted({*data, *shown}, key=lambda each: (each.source, each.text))

    @property
    def gaps(self) -> list[str]:
        return sorted(self._gaps)

    def topics_for(self, agent: str) -> tuple[Topic, ...]:
        return topics_for(agent, self._assignment.objective)

    def missing_for(self, seat: Seat) -> list[str]:
        return [
            f"{topic} of {ticker}"
            for ticker in self._tickers_of(seat)
            for topic in self.topics_for(seat.specialist)
            if not self._fetched[topic, ticker].lines
        ]

    async def papers_for(self, seat: Seat) -> list[Exhibit]:
        """Its usual data, the card, its summaries, and whatever it has asked for since."""
        if seat not in self._shown:
            assignment = self._assignment
            data = await self._usual(seat.specialist, self._tickers_of(seat))
            documents = sorted(
                routed(assignment.manifest, seat.specialist),
                key=lambda each: -overlap(f"{each.name} {each.summary}", assignment.question),
            )
            if extra := len(documents[MAX_SUMMARIES:]):
                self._gaps.add(f"{seat.name} had no room for {extra} of its documents")
            summaries = [_excerpt(each, each.summary) for each in documents[:MAX_SUMMARIES]]
            self._shown[seat] = [*filter(None, [assignment.card]), *data, *summaries]
        return self._shown[seat]

    async def more_data(self, seat: Seat, request: DataRequest) -> Exhibit | None:
        """None if it may not have that, has it already, or it cannot be had."""
        wanted, symbol = request.topic.strip().lower(), normalize_ticker(request.ticker)
        topic = next((each for each in self.topics_for(seat.specialist) if each == wanted), None)
        is_ticker = symbol in (*self._assignment.tickers, *tickers_in(f"${symbol}"))
        if topic is None or not is_ticker:
            return None
        datum = await self._fetch(topic, symbol)
        return self._show(seat, _exhibit(datum)) if datum.lines else None

    async def whole_document(self, seat: Seat, name: str) -> tuple[Exhibit, bool] | None:
        """The document, and whether it had to be cut."""
        documents, wanted = self._assignment.manifest.documents, name.strip().casefold()
        found = [each for each in documents if wanted in (each.id, each.name.casefold())]
        if not found:
            return None
        document, about = found[0], self._assignment.question
        exhibit = await self._read(document, "whole", about, WHOLE_DOCUMENT_CHARS)
        if not (exhibit and self._show(seat, exhibit)):
            return None
        if is_cut := document.chars > WHOLE_DOCUMENT_CHARS:
            self._gaps.add(
                f"{document.name} was too long to give {seat.name} whole: "
                "it read the passages that bear most on the question"
            )
        return exhibit, is_cut

    async def evidence_on(self, claim: str, name: str, author: Seat) -> list[Exhibit]:
        """What its author saw, the data on its tickers, and the passages that bear on it."""
        seen, assignment = self._shown.get(author, []), self._assignment
        named = [each for each in tickers_in(claim) if each in assignment.tickers]
        tickers = [*named, author.ticker] if author.ticker else named or assignment.tickers
        await self._usual("verifier", tickers)
        others = set(assignment.tickers) - set(tickers)  # Their figures vouch for nothing here.
        data = [
            *(each for each in seen if each.ticker not in others),
            *(each for each in self.exhibits if each.ticker in tickers),
        ]
        ids = {each.document for each in seen}
        ids |= {each.id for each in routed(assignment.manifest, "verifier")}
        documents = sorted(
            (each for each in assignment.manifest.documents if each.id in ids),
            key=lambda each: -overlap(f"{each.name} {each.summary}", claim),
        )
        read = [
            await self._read(each, name, claim, PASSAGE_CHARS)
            for each in documents[:DOCUMENTS_A_CLAIM]
        ]
        return list(dict.fromkeys([*filter(None, read), *data]))

    def _tickers_of(self, seat: Seat) -> Sequence[str]:
        return [seat.ticker] if seat.ticker else self._assignment.tickers

    def _show(self, seat: Seat, exhibit: Exhibit) -> Exhibit | None:
        if exhibit in self._shown[seat]:
            return None
        self._shown[seat].append(exhibit)
        return exhibit

    async def _usual(self, agent: str, tickers: Sequence[str]) -> list[Exhibit]:
        wanted = [(topic, ticker) for ticker in tickers for topic in self.topics_for(agent)]
        data = await gather_or_cancel(lambda each: self._fetch(*each), wanted)
        return [_exhibit(each) for each in data if each.lines]

    async def _fetch(self, topic: Topic, ticker: str) -> TopicData:
        asset = self._assignment.assets.get(ticker, "stock")
        async with self._fetching.setdefault((topic, ticker), asyncio.Lock()):
            if (topic, ticker) not in self._fetched:
                self._fetched[topic, ticker] = await self._step.once(
                    f"{topic} of {ticker}",
                    lambda: self._data.fetch(topic, ticker, self._step.now(), asset),
                    TopicData,
                )
        datum = self._fetched[topic, ticker]
        if datum.status != "ok":
            self._gaps.add(f"{ticker} {topic}, {datum.status}: {datum.cause}")
        return datum

    async def _read(self, document: Document, name: str, about: str, limit: int) -> Exhibit | None:
        def read() -> tuple[str, str]:
            try:
                text = text_of(self._data_dir, self._assignment.intake or "", document.id)
            except UserError as error:
                return "", str(error)
            return passages(text, about, limit), ""

        text, cause = await self._step.once(
            f"{document.id} for {name}", lambda: asyncio.to_thread(read), tuple[str, str]
        )
        if cause:
            self._gaps.add(f"{document.name} could not be opened: {cause}")
        return _excerpt(document, text) if text else None


def _exhibit(datum: TopicData) -> Exhibit:
    when = f", as of {new_york_date(datum.as_of)}"
    stale = ", stale" if datum.status == "stale" else ""
    source = f"{datum.ticker} {datum.topic}, {datum.source}{when}{stale}"
    return Exhibit(source=source, text="\n".join(datum.lines), ticker=datum.ticker)


def _excerpt(document: Document, text: str) -> Exhibit:
    return Exhibit(source=f"your document {document.name}", text=text, document=document.id)
