"""A card as it stands: its recommendation, under whatever has been decided."""

from dataclasses import replace
from datetime import datetime

from services.discord_publisher.cards.card import GREY, Card, Line, vital
from services.discord_publisher.cards.recommendation import draw_card
from shared.events.decisions import DecisionMade
from shared.formats.text import one_line
from shared.formats.times import show_time
from shared.views.card import CardView
from shared.views.recommendation_text import reevaluation_status

_DONE = {"TAKE": "✅ TAKEN", "PASS": "❌ PASSED", "WATCHING": "👀 WATCHING"}


def draw_standing(view: CardView, now: datetime) -> Card:
    """Once it is posted, the same trail gives the same card at any time and on any replica."""
    assert view.made
    made, latest = view.made, view.final or view.watch
    card = _draw_latest(view, now)
    if latest is None:
        return card
    idea = made.signal.idea
    if isinstance(latest, DecisionMade):
        request = latest.request
        who_and_when = f"by {one_line(request.by.label, 120)}, {show_time(request.at)}"
        headline = f"{_DONE[request.decision]} · {idea} · {who_and_when}"
        told = _recheck(latest)
    else:
        headline, told = f"⌛ EXPIRED · {idea} · {show_time(made.expires_at)}", ()
    is_final = view.final is not None
    return replace(
        card,
        headline=headline,
        verdict=f"Committee: {card.verdict}",
        urgency="silent",
        colour=GREY if view.outcome in ("PASS", "EXPIRED") else card.colour,
        lines=(*vital(*told), *(line for line in card.lines if not (is_final and line.countdown))),
        buttons=tuple(
            button._replace(disabled=button.disabled or is_final or button.verb == "watch")
            for button in card.buttons
        ),
        in_the_terminal="" if is_final else card.in_the_terminal,
    )


def pictures_of(view: CardView) -> dict[str, str]:
    """The images that belong on a card, by the file names that they have there."""
    whale = view.made.signal.whale if view.made else None
    images = {"screenshot": whale.image if whale else None, "chart": view.chart}
    return {f"{kind}-{image[-16:]}": image for kind, image in images.items() if image}


def _draw_latest(view: CardView, now: datetime) -> Card:
    """The latest revision, with how any re-evaluation stands."""
    assert view.made
    if view.posted:
        card = draw_card(view.made, max(view.posted.at, view.made.at), looking_back=True)
    else:
        card = draw_card(view.made, now, looking_back=view.outcome is not None)
    status = None if view.final else reevaluation_status(view)
    told = vital(Line("Re-evaluation", status, warns=True)) if status else ()
    may_object = view.objections_left and not view.sitting
    return replace(
        card,
        at=view.revisions[0].at,  # It is part of the mark by which a copy of the card is known.
        lines=(*told, *card.lines),
        buttons=tuple(
            button._replace(disabled=button.verb == "reevaluate" and not may_object)
            for button in card.buttons
        ),
    )


def _recheck(decided: DecisionMade) -> tuple[Line, ...]:
    """What the taker was told, less the first line, which only says that it was taken."""
    if decided.request.decision != "TAKE":
        return ()
    return tuple(
        Line("", one_line(text, 500), warns=text.startswith("WARNING"))
        for text in decided.reply.splitlines()[1:]
    )
