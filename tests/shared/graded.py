"""Builders for all the events of a graded signal."""

import itertools
from datetime import timedelta

from msgspec.structs import replace

from shared.events.outcomes import (
    BaselineMeasured,
    FillRecorded,
    Grade,
    Levels,
    OptionGrade,
    SignalGraded,
)
from shared.events.verdicts import SignalRejected
from shared.views.scorecard_signals import evolve
from shared.views.scoring import score
from tests.approvals.cards import TRADER, click, priced, settled
from tests.builders import NOW, a_regime, a_signal, admitted, recommended

_ids = itertools.count()


def graded(signal, r, result=None, at=NOW + timedelta(days=2), **fields):
    """The result follows from R unless it is given. None was never filled."""
    result = result or ("NOT_FILLED" if r is None else "WIN" if r > 0 else "LOSS")
    levels = Levels(entry=100, stop=103, targets=(94,), source="card")
    grade = Grade(result=result, r=r, levels=levels, known_at=at, **fields)
    return SignalGraded(at=at, signal=signal, grade=grade)


def baseline(signal, r, at=NOW):
    return BaselineMeasured(at=at, signal_id=signal.id, r=r, entries=8, known_at=at)


def filled(signal_id, entry, exit_price=None, **fields):
    return FillRecorded(
        at=NOW, signal_id=signal_id, by=TRADER, entry=entry, exit=exit_price, **fields
    )


def another(**fields):
    return a_signal(**{"id": f"s{next(_ids)}"} | fields)


def stopped(r, gate="score", signal=None, at=NOW, regime=None, result=None):
    signal, regime = signal or another(), regime or a_regime()
    verdict = SignalRejected(at=at, regime=regime, signal=signal, gate=gate, reason="No")
    return [verdict, graded(signal, r, result, at + timedelta(days=2))]


def carded(r, call="TAKE", answer="TAKE", signal=None, at=NOW, price=None, conviction=None, **card):
    """A card at 100 with a stop 3 away. With no answer, or WATCHING, it expires."""
    signal = signal or another()
    made = recommended(signal, call, at, **card)
    if conviction:
        pivot = replace(made.seats.pivot, conviction=conviction)
        made = replace(made, seats=replace(made.seats, pivot=pivot))
    trail = [admitted(signal, at), made]
    if answer:
        trail.append(request := click(answer, at, signal_id=signal.id))
        trail += [priced(request, price)] if price else []
    ending = settled(*trail, now=made.expires_at)
    return [*trail, *ending, graded(signal, r, at=at + timedelta(days=2))]


def each(results, story, *args, days_apart=7, **fields):
    """One after another up to now, far enough apart to count as evidence."""
    times = (NOW - timedelta(days=days_apart * n) for n in itertools.count())
    return [event for r in results for event in story(r, *args, at=next(times), **fields)]


def scorecard_of(*events, since=None):
    ideas = {}
    for event in events:
        if idea := evolve(ideas.get(event.subject), event):
            ideas[event.subject] = idea
    return score(list(ideas.values()), since)


def with_option(graded, usd, basis="quoted", kind="long"):
    """Time costs $10.10, volatility $5.20 and the spread $3.30. Direction makes the rest."""
    option = OptionGrade(
        kind=kind,
        name="Apr 17 100 put",
        legs=("SPY260417P00100000",),
        choice=1,
        basis=basis,
        entered_at=NOW,
        closed_at=graded.at,
        entry=3,
        exit=round(3 + usd / 100, 2),
        profit_usd=usd,
        direction_usd=round(usd + 18.6, 2),
        time_usd=-10.1,
        volatility_usd=-5.2,
        spread_usd=-3.3,
        fees_usd=1.3,
    )
    return replace(graded, option=option)
