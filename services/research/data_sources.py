"""Gather what each agent may cite. Each read is recorded, so a resumed run sees the same."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from services.research.claims import Claim
from services.research.desk_facts import Desk, DeskFacts
from services.research.library import Library
from services.research.materials.routing import SEARCH_WORDS, documents_for
from services.research.reply_types import DataRequest
from services.research.run_plan import RunPlan
from services.research.scope import tickers_in
from services.research.select_specialists import SEES_POSITIONS, Seat
from shared.bus import Step
from shared.core.tasks import gather_or_cancel
from shared.events.citations import Statement
from shared.events.jobs import JobRequested
from shared.events.research import Objective
from shared.market.company_data import CompanyData, Topic, TopicData
from shared.trading.hours import new_york_date
from shared.trading.tickers import normalize_ticker

# The statements of one source or search, the most important first.
Group = Sequence[Statement]

PASSAGES_PER_SEARCH = 20
PASSAGES_PER_CLAIM = 4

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
        self, step: Step[JobRequested], plan: RunPlan, data: CompanyData, library: Library
    ) -> None:
        self._step, self._plan, self._data, self.library = step, plan, data, library
        self._desk_facts: dict[str, list[Statement]] = {}
        self._fetched: dict[tuple[Topic, str], TopicData] = {}
        self._locks: dict[tuple[Topic, str], asyncio.Lock] = {}
        self.gaps: set[str] = set()

    async def open(self, desk: Desk) -> None:
        """Split the documents, and read the desk's facts on each ticker."""

        async def read(ticker: str) -> None:
            asset = self._plan.assets.get(ticker, "stock")
            facts = partial(desk.facts, ticker, asset, self._step.now())
            found = await self._step.once(f"desk facts of {ticker}", facts, DeskFacts)
            self._desk_facts[ticker] = found.statements
            self.gaps.update(found.gaps)

        await self.library.open()
        self.gaps.update(self.library.gaps)
        await gather_or_cancel(read, self._plan.tickers)

    @property
    def sources(self) -> list[str]:
        """The source of all the data that was read, in a deterministic order."""
        groups = [*map(_data_group, self._fetched.values()), *self._desk_facts.values()]
        statements = (each for group in (self._plan.card_facts, *groups) for each in group)
        return sorted({each.source for each in statements if each.source})

    def missing_for(self, seat: Seat) -> list[str]:
        """Name what the seat would have been shown, so that it does not take silence for none."""
        agent, missing = seat.specialist, []
        expected = ["earnings_date", "implied_move"] + ["position"] * (agent == SEES_POSITIONS)
        for ticker in self._tickers_of(seat):
            known = {each.id for each in self._desk_facts[ticker]}
            names = [each.replace("_", " ") for each in expected if each not in known]
            topics = topics_for(agent, self._plan.objective)
            names += [each for each in topics if not self._fetched[each, ticker].lines]
            missing += [f"{each} of {ticker}" for each in names]
        return missing

    async def for_seat(self, seat: Seat, name: str, tasks: Sequence[str]) -> list[Group]:
        """Return the desk's facts, the seat's data, and passages on the question and its role."""
        plan, agent, tickers = self._plan, seat.specialist, self._tickers_of(seat)
        desk = [
            [s for s in self._desk_facts[ticker] if agent == SEES_POSITIONS or not s.is_private]
            for ticker in tickers
        ]
        search, count = self.library.search, PASSAGES_PER_SEARCH
        question, documents = " ".join([*tasks, plan.question]), plan.manifest.documents
        routed = documents_for(plan.manifest, agent) or documents
        return [
            *desk,
            plan.card_facts,
            *await self._default_data(agent, tickers),
            await search(f"{name}, on the question", documents, question, count),
            await search(f"{name}, on its role", routed, SEARCH_WORDS[agent], count, fill=True),
        ]

    async def more_data(self, seat: Seat, request: DataRequest) -> Group:
        """Fetch requested data. It is empty if it is not allowed or is unavailable."""
        wanted, symbol = request.topic.strip().lower(), normalize_ticker(request.ticker)
        is_ticker = symbol in (*self._plan.tickers, *tickers_in(f"${symbol}"))
        if wanted not in topics_for(seat.specialist, self._plan.objective) or not is_ticker:
            return []
        return _data_group(await self._fetch(wanted, symbol))

    async def more_passages(self, name: str, words: str) -> Group:
        """Search every document, whoever it was routed to."""
        documents, count = self._plan.manifest.documents, PASSAGES_PER_SEARCH
        return await self.library.search(f"{name}, on request", documents, words, count)

    async def for_claim(self, claim: Claim) -> list[Group]:
        """Return what might contradict a claim: filed figures, and passages on its subject."""
        documents = self._plan.manifest.documents
        return [
            *await self._default_data("verifier", self._tickers_of(claim.seat)),
            await self.library.search(claim.id, documents, claim.typed, PASSAGES_PER_CLAIM),
        ]

    def _tickers_of(self, seat: Seat) -> Sequence[str]:
        return [seat.ticker] if seat.ticker else self._plan.tickers

    async def _default_data(self, agent: str, tickers: Sequence[str]) -> list[Group]:
        topics = topics_for(agent, self._plan.objective)
        wanted = [(topic, ticker) for ticker in tickers for topic in topics]
        return list(map(_data_group, await gather_or_cancel(lambda w: self._fetch(*w), wanted)))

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


def _data_group(result: TopicData) -> Group:
    """The lines are quoted, since they hold names and titles from outside."""
    when = f", as of {new_york_date(result.as_of)}"
    stale = ", stale" if result.status == "stale" else ""
    source = f"{result.ticker} {result.topic}, {result.source}{when}{stale}"
    return [
        Statement(f"{result.topic}_{number}", line, source, is_quoted=True)
        for number, line in enumerate(result.lines, 1)
    ]
