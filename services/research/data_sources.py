"""Fetch a run's data and documents. Each read is recorded, so a resumed run sees the same."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from services.research.evidence import Evidence
from services.research.materials.excerpts import passages
from services.research.materials.intake import text_of
from services.research.materials.manifest import Document
from services.research.materials.routing import documents_for
from services.research.reply_types import DataRequest
from services.research.run_plan import RunPlan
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
DOCUMENTS_PER_CLAIM, PASSAGE_CHARS = 3, 1500

_ALLOWED_TOPICS: Mapping[str, tuple[Topic, ...]] = {
    "screener": ("peers",),
    "fundamental": ("statements", "ratios", "estimates"),
    "technical": ("prices",),
    "incentives": ("insiders",),
    "verifier": ("filings",),
}


def topics_for(agent: str, objective: Objective) -> tuple[Topic, ...]:
    """Return the data topics that an agent may request."""
    return _ALLOWED_TOPICS.get(agent, ()) if objective == "invest" else ()


class EvidenceStore:
    def __init__(
        self, step: Step[JobRequested], plan: RunPlan, data: CompanyData, data_dir: Path
    ) -> None:
        self._step, self._plan, self._data, self._data_dir = step, plan, data, data_dir
        self._fetched: dict[tuple[Topic, str], TopicData] = {}
        self._locks: dict[tuple[Topic, str], asyncio.Lock] = {}
        self._shown: dict[Seat, list[Evidence]] = {}
        self.gaps: set[str] = set()

    @property
    def all_evidence(self) -> list[Evidence]:
        """Everything that was read, in a deterministic order."""
        data = (_data_evidence(each) for each in self._fetched.values() if each.lines)
        shown = (each for evidence in self._shown.values() for each in evidence)
        return sorted({*data, *shown}, key=lambda each: (each.source, each.text))

    def missing_for(self, seat: Seat) -> list[str]:
        return [
            f"{topic} of {ticker}"
            for ticker in self._tickers_of(seat)
            for topic in topics_for(seat.specialist, self._plan.objective)
            if not self._fetched[topic, ticker].lines
        ]

    async def evidence_for_seat(self, seat: Seat) -> list[Evidence]:
        """Return the card, the seat's default data and summaries, and anything it requested."""
        if seat not in self._shown:
            plan = self._plan
            data = await self._default_data(seat.specialist, self._tickers_of(seat))
            documents = self._documents(seat.specialist, plan.question)
            if extra := len(documents[MAX_SUMMARIES:]):
                self.gaps.add(f"{seat.name} had no room for {extra} of its documents")
            summaries = [_excerpt(each, each.summary) for each in documents[:MAX_SUMMARIES]]
            self._shown[seat] = [*filter(None, [plan.card]), *data, *summaries]
        return self._shown[seat]

    async def more_data(self, seat: Seat, request: DataRequest) -> Evidence | None:
        """Fetch requested data. Return None if it is not allowed, already shown or unavailable."""
        wanted, symbol = request.topic.strip().lower(), normalize_ticker(request.ticker)
        is_ticker = symbol in (*self._plan.tickers, *tickers_in(f"${symbol}"))
        if wanted not in topics_for(seat.specialist, self._plan.objective) or not is_ticker:
            return None
        result = await self._fetch(wanted, symbol)
        return self._add_if_new(seat, _data_evidence(result)) if result.lines else None

    async def whole_document(self, seat: Seat, name: str) -> tuple[Evidence | None, bool]:
        """Return the document if it is new to the seat, and whether it was truncated."""
        documents, wanted = self._plan.manifest.documents, name.strip().casefold()
        document = next((d for d in documents if wanted in (d.id, d.name.casefold())), None)
        if document is None:
            return None, False
        item = await self._read(document, "whole", self._plan.question, WHOLE_DOCUMENT_CHARS)
        if not (item and self._add_if_new(seat, item)):
            return None, False
        if is_cut := document.chars > WHOLE_DOCUMENT_CHARS:
            self.gaps.add(
                f"{document.name} was too long to give {seat.name} whole: "
                "it read the passages most relevant to the question"
            )
        return item, is_cut

    async def evidence_for_claim(self, claim: str, name: str, author: Seat) -> list[Evidence]:
        """Return what a claim's author saw, the data on its tickers, and relevant passages."""
        seen, plan = self._shown.get(author, []), self._plan
        named = [each for each in tickers_in(claim) if each in plan.tickers]
        tickers = [*named, author.ticker] if author.ticker else named or plan.tickers
        await self._default_data("verifier", tickers)
        others = set(plan.tickers) - set(tickers)  # Their figures must not verify this claim.
        data = [
            *(each for each in seen if each.ticker not in others),
            *(each for each in self.all_evidence if each.ticker in tickers),
        ]
        documents = self._documents("verifier", claim)[:DOCUMENTS_PER_CLAIM]
        read = [await self._read(each, name, claim, PASSAGE_CHARS) for each in documents]
        return list(dict.fromkeys([*filter(None, read), *data]))

    def _documents(self, agent: str, about: str) -> list[Document]:
        """Return the agent's documents, the most relevant first."""
        documents = documents_for(self._plan.manifest, agent)
        return sorted(documents, key=lambda each: -overlap(f"{each.name} {each.summary}", about))

    def _tickers_of(self, seat: Seat) -> Sequence[str]:
        return [seat.ticker] if seat.ticker else self._plan.tickers

    def _add_if_new(self, seat: Seat, item: Evidence) -> Evidence | None:
        if item in self._shown[seat]:
            return None
        self._shown[seat].append(item)
        return item

    async def _default_data(self, agent: str, tickers: Sequence[str]) -> list[Evidence]:
        topics = topics_for(agent, self._plan.objective)
        wanted = [(topic, ticker) for ticker in tickers for topic in topics]
        data = await gather_or_cancel(lambda each: self._fetch(*each), wanted)
        return [_data_evidence(each) for each in data if each.lines]

    async def _fetch(self, topic: Topic, ticker: str) -> TopicData:
        asset = self._plan.assets.get(ticker, "stock")
        async with self._locks.setdefault((topic, ticker), asyncio.Lock()):
            if (topic, ticker) not in self._fetched:
                self._fetched[topic, ticker] = await self._step.once(
                    f"{topic} of {ticker}",
                    lambda: self._data.fetch(topic, ticker, self._step.now(), asset),
                    TopicData,
                )
        result = self._fetched[topic, ticker]
        if result.status != "ok":
            self.gaps.add(f"{ticker} {topic}, {result.status}: {result.cause}")
        return result

    async def _read(self, document: Document, name: str, about: str, limit: int) -> Evidence | None:
        def read() -> tuple[str, str]:
            try:
                text = text_of(self._data_dir, self._plan.intake or "", document.id)
            except UserError as error:
                return "", str(error)
            return passages(text, about, limit), ""

        text, cause = await self._step.once(
            f"{document.id} for {name}", lambda: asyncio.to_thread(read), tuple[str, str]
        )
        if cause:
            self.gaps.add(f"{document.name} could not be opened: {cause}")
        return _excerpt(document, text) if text else None


def _data_evidence(result: TopicData) -> Evidence:
    when = f", as of {new_york_date(result.as_of)}"
    stale = ", stale" if result.status == "stale" else ""
    source = f"{result.ticker} {result.topic}, {result.source}{when}{stale}"
    return Evidence(source=source, text="\n".join(result.lines), ticker=result.ticker)


def _excerpt(document: Document, text: str) -> Evidence:
    return Evidence(source=f"your document {document.name}", text=text, document=document.id)
