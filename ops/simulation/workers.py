"""The parts of each simulated process: its workers by group, and the jobs that it repeats."""

from contextlib import AsyncExitStack
from functools import partial

from ops.simulation.outside import Channel
from ops.simulation.processes import CONFIG
from services.approvals import limit_notices
from services.approvals import worker as approvals
from services.assistant import worker as assistant
from services.assistant.response_files import worker as response_files
from services.auditor import weekly_scorecard
from services.auditor import worker as auditor
from services.briefing import worker as briefing
from services.cli.wiring import Wiring
from services.committee.worker import open_worker
from services.context import worker as context
from services.context.regime.refresh import refresh
from services.context.sources import Sources
from services.discord_publisher import worker as publisher
from services.discord_publisher.bot.card_editor import CardEditor
from services.discord_publisher.bot.post_once import DiscordPoster
from services.gatekeeper import worker as gatekeeper
from services.ingestor.store_alerts import Intake
from services.monitor import trades
from services.monitor import worker as monitor
from services.monitor.watches import poll_watches
from services.projector.worker import catch_up
from services.replay import worker as replay
from services.whale_timer import worker as whale_timer
from shared.api.book_report import book_report
from shared.bus import Bus, Worker
from shared.config.settings import Settings
from shared.market.source import Market
from shared.store.images import Images
from shared.store.read_models import ReadModels

PROCESSES = (
    *("ingestor", "gatekeeper", "context", "committee", "discord-publisher", "approvals"),
    *("monitor", "whale-timer", "auditor", "watchdog", "projector", "desk", "assistant", "replay"),
)


async def build(
    name: str, settings: Settings, market: Market, channel: Channel, bus: Bus, stack: AsyncExitStack
) -> dict:
    wiring, rules = Wiring(bus, settings, market), settings.rules
    workers: list[Worker] = []
    jobs = []
    match name:
        case "ingestor":
            return {"intake": Intake(bus, None)}
        case "gatekeeper":
            workers = [gatekeeper.worker(rules)]
        case "context":
            sources = Sources(settings, market, None)
            workers, jobs = context.workers(sources), [partial(refresh, bus, sources)]
        case "committee":
            workers = [await stack.enter_async_context(open_worker(settings))]
        case "discord-publisher":
            poster = await stack.enter_async_context(DiscordPoster(channel, CONFIG))
            editor = CardEditor(channel, channel, Images(settings.data_dir), CONFIG)
            workers = [*publisher.workers(poster), editor.worker]
        case "approvals":
            workers = [approvals.worker(rules), limit_notices.worker(rules, wiring.merged_book)]
        case "monitor":
            prices = trades.Prices(market, is_remote=False)
            follower = trades.Monitor(bus, prices, wiring.merged_book, lambda: rules)
            workers = [monitor.worker(market), follower.worker]
            jobs = [follower.look, partial(poll_watches, bus, market, is_remote=False)]
        case "whale-timer":
            workers = [whale_timer.worker(rules, has_discord=True)]
        case "auditor":
            workers = [auditor.worker(market), weekly_scorecard.worker()]
        case "watchdog":
            workers = [briefing.worker(bus, settings, wiring.briefing_sources())]
        case "assistant":

            async def describe_book() -> list[str]:
                return await book_report(bus, await wiring.merged_book(), market, rules)

            answers = assistant.worker(assistant.Sources(bus, settings, describe_book))
            workers = [answers, response_files.worker(settings)]
        case "replay":
            workers = [replay.worker(settings)]
        case "projector":
            jobs = [partial(catch_up, bus, settings.data_dir / "live")]
        case "desk":
            models = ReadModels(bus)
            return {"models": models, "jobs": [models.update]}
    return {worker.group: worker for worker in workers} | {"jobs": jobs}
