"""Draws each card's option payoff. It has its own consumer group, so that it delays no card."""

from functools import partial
from typing import get_args

from services.monitor.charts import draw_and_save
from shared.bus import Step, Worker
from shared.config.settings import Settings
from shared.events.decisions import DecisionMade
from shared.events.lookups import PayoffDrawn
from shared.events.posts import CardPosted
from shared.events.recommendations import RecommendationMade
from shared.render.payoff_chart import draw_payoff
from shared.store.images import Images
from shared.views.card import card_view
from shared.views.option_choices import chosen

Input = CardPosted | RecommendationMade | DecisionMade


def worker(settings: Settings) -> Worker:
    draw = partial(_draw, Images(settings.data_dir))
    return Worker("payoffs", get_args(Input), draw, low_priority=True)


async def _draw(images: Images, step: Step[Input]) -> list[PayoffDrawn]:
    """The first order is drawn once the card is posted or revised, and another if it is taken."""
    if isinstance(step.event, RecommendationMade) and step.event.revision == 1:
        return []
    card = card_view(await step.bus.trail(step.event.subject))
    made, choice = card.made, card.choice
    if not (made and made.options and made.options.inputs):
        return []
    if choice in card.payoffs or step.now() >= made.expires_at:
        return []
    order = chosen(made, choice)
    if not (order and order.structure.valuation and order.structure.valuation.payoff):
        return []
    draw = partial(draw_payoff, made.signal.ticker, order, made.options.inputs)
    image = await draw_and_save(images, draw)
    return [
        PayoffDrawn(
            at=step.now(),
            signal_id=made.subject,
            image=image,
            revision=made.revision,
            choice=choice,
        )
    ]
