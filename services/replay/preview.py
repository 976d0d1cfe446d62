"""The what-if that the desk shows before rules are saved: recent verdicts, and cards' sizes."""

import asyncio
from collections.abc import Iterator, Sequence
from datetime import datetime

from msgspec.structs import replace

from services.committee.analysis.prepare import prepare
from services.committee.analysis.sizing import stop_distance
from services.replay.whatif import History
from shared.bus import Bus
from shared.bus.history import last_events
from shared.config.rules import Rules
from shared.events.alerts import Signal
from shared.events.contexts import ContextBuilt
from shared.events.recommendations import RecommendationMade
from shared.events.verdicts import SignalAdmitted, SignalVerdict
from shared.formats.numbers import dollars
from shared.formats.text import counted
from shared.trading.strategies import stamp, strategy_for
from shared.views.option_text import structure_name
from shared.views.rules_preview import ChangedVerdict, ResizedCard, RulesPreview

MAX_ALERTS = 2000
MAX_CARDS = 5  # Each one's option chain is searched twice.


async def preview_rules(bus: Bus, current: Rules, tried: Rules) -> RulesPreview:
    """Both sets of rules are run, so that earlier edits are not put down to this one."""
    events = await last_events(bus, SignalVerdict.stream, MAX_ALERTS)
    verdicts = [each for each in events if isinstance(each, SignalVerdict)]
    changed = await asyncio.to_thread(list, _changed_verdicts(verdicts, current, tried))
    rejected = {
        each.after.subject for each in changed if not isinstance(each.after, SignalAdmitted)
    }
    affected = [
        each
        for each in reversed(verdicts)
        if isinstance(each, SignalAdmitted) and each.subject not in rejected
        if _size_rules(each.signal, current) != _size_rules(each.signal, tried)
    ]
    cards = []
    for admitted in affected[:MAX_CARDS]:
        latest = {type(event): event for event in await bus.trail(admitted.subject)}
        built, card = latest.get(ContextBuilt), latest.get(RecommendationMade)
        if isinstance(built, ContextBuilt) and card:
            before = await asyncio.to_thread(_size, built, current, card.at)
            after = await asyncio.to_thread(_size, built, tried, card.at)
            cards.append(ResizedCard(admitted, before, after))
    return RulesPreview(len(verdicts), changed[::-1], cards)


def _changed_verdicts(
    verdicts: Sequence[SignalVerdict], current: Rules, tried: Rules
) -> Iterator[ChangedVerdict]:
    old, new = History(current), History(tried)
    for recorded in verdicts:
        before, after = old.rejudge(recorded), new.rejudge(recorded)
        old.add(before)
        new.add(after)
        if type(before) is not type(after):
            yield ChangedVerdict(before, after)


def _size_rules(signal: Signal, rules: Rules) -> tuple[object, ...]:
    strategy = strategy_for(signal, rules)
    risk = strategy.risk
    sizes = risk.account_size, risk.risk_per_trade_pct, risk.max_position_pct, risk.max_contracts
    return *sizes, strategy.options, strategy.own.hold


def _size(built: ContextBuilt, rules: Rules, at: datetime) -> tuple[str, ...]:
    """From the facts and quotes that the card had."""
    signal = stamp(built.signal, strategy_for(built.signal, rules))
    analysis = prepare(replace(built, signal=signal), rules, at)
    plan, idea, sizes = analysis.plan, analysis.options, []
    if plan is None or plan.risk_usd is None:
        return ("Not sized",)
    if idea and idea.structure and idea.contracts:
        name, at_most = structure_name(idea.structure), dollars(idea.risk_usd or 0)
        sizes.append(f"{idea.contracts} × {name}, risking {at_most}")
    elif idea and idea.inputs:
        sizes.append("No option fits")
    if plan.shares is not None:
        at_stop = dollars(plan.shares * stop_distance(plan))
        shares = f"{counted(plan.shares, 'share')}, risking {at_stop}"
        sizes.append(f"or {shares}" if idea and idea.contracts else shares)
    if plan.contracts is not None:
        sizes.append(counted(plan.contracts, "contract"))
    return tuple(sizes) or (f"Risk up to {dollars(plan.risk_usd)}",)
