"""A run's plan, built once from its arguments, reference materials and card."""

from datetime import date, datetime

from services.research.card_facts import card_facts
from services.research.materials.manifest import Manifest
from services.research.scope import MAX_TICKERS, objective_of, tickers_in
from shared.core.errors import UserError
from shared.events.alerts import Asset
from shared.events.base import Record, Time
from shared.events.citations import Statement
from shared.events.recommendations import RecommendationMade
from shared.events.research import Objective, ResearchArguments, Specialist
from shared.trading.hours import new_york_date
from shared.trading.tickers import read_ticker


class RunPlan(Record, frozen=True, kw_only=True):
    question: str
    objective: Objective
    at: Time
    tickers: tuple[str, ...] = ()
    assets: dict[str, Asset] = {}  # A ticker that is not here is taken for a stock.
    constraints: tuple[str, ...] = ()
    non_goals: tuple[str, ...] = ()
    verify: tuple[Specialist, ...] = ()
    intake: str | None = None
    manifest: Manifest = Manifest()
    card_facts: tuple[Statement, ...] = ()
    gaps: tuple[str, ...] = ()

    @property
    def today(self) -> date:
        return new_york_date(self.at)


def plan_run(
    arguments: ResearchArguments, manifest: Manifest, card: RecommendationMade | None, now: datetime
) -> RunPlan:
    question, task = arguments.question.strip(), manifest.task
    if not question:
        raise UserError("the question is empty")
    given = [read_ticker(each) for each in arguments.tickers]
    # A card's question is generated, and has capitalised words that are not tickers.
    named = given or ([card.signal.ticker] if card else tickers_in(question))
    tickers = tuple(dict.fromkeys(named))
    objective = arguments.objective or task.objective
    objective = objective or objective_of(question, has_tickers=bool(tickers))

    gaps = [f"{each.name} was not read: {each.cause}" for each in manifest.unread]
    if extra := tickers[MAX_TICKERS:]:
        gaps.append(f"A run takes {MAX_TICKERS} tickers, so it left out {', '.join(extra)}")
    if arguments.signal_id and card is None:
        gaps.append(f"Signal {arguments.signal_id} has no card, so no card's facts were given")
    return RunPlan(
        question=question,
        objective=objective,
        at=now,
        tickers=tickers[:MAX_TICKERS],
        assets={card.signal.ticker: card.signal.asset} if card else {},
        constraints=tuple(dict.fromkeys([*arguments.constraints, *task.constraints])),
        non_goals=tuple(dict.fromkeys([*arguments.non_goals, *task.non_goals])),
        verify=arguments.verify,
        intake=arguments.intake,
        manifest=manifest,
        card_facts=card_facts(card) if card else (),
        gaps=tuple(gaps),
    )
