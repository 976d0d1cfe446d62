"""Builders for requests about a card, and a way to settle a trail."""

import itertools
from datetime import timedelta

from msgspec.structs import replace

from services.approvals.decide import settle
from shared.config.rules import CardRules
from shared.events.base import Requester, Timer
from shared.events.bus_events import EntryDeadLettered
from shared.events.contexts import Objection
from shared.events.lookups import PriceChecked
from shared.events.posts import CardPosted, Post
from shared.events.recommendations import RevisionChange
from shared.events.requests import DecisionRequested, RevisionRequested
from shared.views.card import card_view
from tests.builders import NOW, a_regime, known, recommended

TRADER = Requester(surface="discord", user_id="42", name="trader")
STRANGER = Requester(surface="discord", user_id="666", allowed=False)
_ids = itertools.count()


def after(**span):
    return NOW + timedelta(**span)


def shown(signal_id="sig_SPY", at=NOW):
    return CardPosted(at=at, signal_id=signal_id, post=Post(surface="discord", message_id="7"))


def click(decision="TAKE", at=NOW, by=TRADER, signal_id="sig_SPY", **fields):
    return DecisionRequested(
        at=at, request_id=f"r{next(_ids)}", by=by, signal_id=signal_id, decision=decision, **fields
    )


def objection(text="CPI is tomorrow", at=NOW, by=TRADER, **fields):
    return RevisionRequested(
        at=at, request_id=f"r{next(_ids)}", by=by, signal_id="sig_SPY", objection=text, **fields
    )


def revised(revision=2, action="PASS", at=NOW, text="CPI is tomorrow", why="CPI it is.", **fields):
    """A later revision of the usual card, with its stop moved from 103 to 102."""
    first = recommended()
    change = RevisionChange(
        objection=Objection(by=TRADER, text=text), was="TAKE", was_conviction="MEDIUM", why=why
    )
    usual = {"plan": replace(first.plan, stop=102.0), "expires_at": first.expires_at}
    return recommended(action=action, at=at, revision=revision, change=change, **usual | fields)


def given_up(worker="committee", entry_type="context.built.v1"):
    return EntryDeadLettered(
        at=NOW,
        about="sig_SPY",
        worker=worker,
        source="contexts",
        entry_id="1-1",
        entry_type=entry_type,
        error="failed 4 times",
    )


def priced(request, price, **fields):
    quote = known(price, **{"at": request.at} | fields)
    return PriceChecked(
        at=request.at, signal_id=request.signal_id, request_id=request.request_id, quote=quote
    )


def settled(*trail, now=None, regime=None, takes=()):
    """The events that approvals adds to a trail, by default at the time of its last event."""
    outputs = settle(
        card_view(trail), regime or a_regime(), CardRules(), now or trail[-1].at, takes
    )
    return [output for output in outputs if not isinstance(output, Timer)]


def played(*trail):
    """A trail on which approvals has answered each request as it came."""
    whole = []
    for event in trail:
        whole += [event, *settled(*whole, event)]
    return whole
