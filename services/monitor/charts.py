"""Draws a chart for each card, in a consumer group of its own so that it never delays the card."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from shared.bus import Step, Worker
from shared.config.settings import Settings
from shared.events.lookups import ChartDrawn
from shared.events.recommendations import RecommendationMade
from shared.facts.read import is_namesake
from shared.market.deadlines import NoAnswer, ask, with_long_deadlines
from shared.market.origin import track_origin
from shared.market.priority import reading_for
from shared.market.signal_bars import SignalBars, read_signal_bars
from shared.market.source import Market
from shared.render.chart import draw_chart
from shared.store.images import Images

# Queued charts must not occupy the event loop's default threads.
_DRAWING_THREAD = ThreadPoolExecutor(1, thread_name_prefix="charts")


def worker(settings: Settings, market: Market) -> Worker:
    draw = partial(_draw, market, Images(settings.data_dir))
    return Worker("charts", (RecommendationMade,), draw, concurrency=2, low_priority=True)


async def draw_and_save(images: Images, draw: Callable[[], bytes]) -> str:
    """Returns the image's name."""
    loop = asyncio.get_running_loop()
    return await loop.run_in_executor(_DRAWING_THREAD, lambda: images.save(draw()))


async def _draw(market: Market, images: Images, step: Step[RecommendationMade]) -> list[ChartDrawn]:
    made, signal = step.event, step.event.signal
    if step.now() >= made.expires_at or signal.foreign_venue or is_namesake(made.context.quote):
        return []
    # The long deadline leaves time to import the source's library for the first chart.
    with with_long_deadlines(), reading_for("card"), track_origin(market.name) as origin:
        found = await ask(read_signal_bars(market, signal, made.at), SignalBars)
    if isinstance(found, NoAnswer):
        return []
    draw = partial(draw_chart, signal, made.plan, found.bars, origin.source, found.timeframe)
    image = await draw_and_save(images, draw)
    drawn = ChartDrawn(
        at=step.now(),
        signal_id=signal.id,
        image=image,
        revision=made.revision,
        timeframe=found.timeframe,
    )
    return [drawn]
