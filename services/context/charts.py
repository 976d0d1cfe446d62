"""A chart for each card, drawn after the card so that it never holds one back."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from services.context.drawing import draw_chart
from services.context.sources import Sources
from shared.bus import Step
from shared.events.lookups import ChartDrawn
from shared.events.recommendations import RecommendationMade
from shared.store.images import Images

# A thread of its own: charts that wait their turn must not take up the loop's.
_EASEL = ThreadPoolExecutor(1, thread_name_prefix="context-charts")


async def chart_card(sources: Sources, step: Step[RecommendationMade]) -> list[ChartDrawn]:
    made = step.event
    if step.now() >= made.expires_at or not (bars := await sources.bars(made.signal, made.at)):
        return []

    def draw_and_save() -> str:
        png = draw_chart(made.signal, made.plan, bars, sources.market.name)
        return Images(sources.settings.data_dir).save(png)

    image = await asyncio.get_running_loop().run_in_executor(_EASEL, draw_and_save)
    return [
        ChartDrawn(at=step.now(), signal_id=made.signal.id, image=image, revision=made.revision)
    ]
