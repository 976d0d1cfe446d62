"""Connects decisions to the streams."""

from dataclasses import replace
from typing import get_args

from services.approvals.decide import awaits_price, settle
from services.approvals.price_check import not_asked
from shared.api.halt_switch import read_halt
from shared.api.limits import read_limits
from shared.api.regime import read_regime
from shared.api.requests import wait_for
from shared.bus import Step, Transaction, Worker
from shared.config.rules import Rules
from shared.events.base import Event, Output, Timer
from shared.events.book import ReadMergedBook
from shared.events.decisions import TAKES_TRAIL, CardDue
from shared.events.limits import Limit
from shared.events.recommendations import RecommendationMade
from shared.events.requests import RECHECK_WAIT, DecisionRequested, RevisionRequested
from shared.portfolio.limits import limits_in_force
from shared.views.card import card_view

GROUP = "approvals"
MAX_TAKES = 100
Input = RecommendationMade | DecisionRequested | RevisionRequested | CardDue


def worker(rules: Rules, merged_book: ReadMergedBook | None = None) -> Worker:
    async def handle(step: Step[Input]) -> list[Output]:
        if isinstance(event := step.event, RecommendationMade):
            return [Timer(CardDue(at=event.expires_at, signal_id=event.signal.id))]
        return await settle_card(step, event.signal_id, rules, merged_book)

    return Worker(GROUP, get_args(Input), handle, concurrency=8)


async def settle_card(
    transaction: Transaction,
    signal_id: str,
    rules: Rules,
    merged_book: ReadMergedBook | None = None,
    *,
    expect_quote: bool = True,
) -> list[Output]:
    """Guarded by the card's trail: of two replicas that race, one commits and one retries.

    Without `merged_book`, as in a replay, a Take is not checked against the limit on open risk.
    """
    if expect_quote:
        await _wait_for_price(transaction, signal_id)
    regime = await read_regime(transaction)
    card, now = card_view(await transaction.trail(signal_id)), transaction.now()
    if not expect_quote:
        no_quotes = {request.request_id: not_asked(request) for request in card.undecided}
        card = replace(card, checks=no_quotes | card.checks)
    # Reading the other Takes guards them too: of two made at once, the second lists the first.
    taking = card.final is None and any(each.decision == "TAKE" for each in card.undecided)
    takes = await transaction.trail(TAKES_TRAIL, last=MAX_TAKES) if taking else []
    is_halted = await read_halt(transaction) is not None
    limits: tuple[Limit, ...] = ()
    if taking and limits_in_force(
        rules.risk
    ):  # As they are now: the card may be from before a loss.
        book = await merged_book() if merged_book else None
        limits = await read_limits(transaction.bus, book, rules.risk)
    return settle(
        card, regime.in_force(now), rules.cards, now, takes, is_halted=is_halted, limits=limits
    )


async def _wait_for_price(transaction: Transaction, signal_id: str) -> None:
    """The monitor reads each click too, and has a second to put a quote on the trail."""

    def ready(trail: list[Event]) -> bool | None:
        card, now = card_view(trail), transaction.now()
        return not awaits_price(card) or now >= card.undecided[-1].at + RECHECK_WAIT or None

    await wait_for(transaction.bus, signal_id, ready, RECHECK_WAIT.total_seconds())
