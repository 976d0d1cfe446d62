"""`brief`: write the morning briefing now, and print it."""

from services.briefing.files import path_of
from services.briefing.text import plain
from services.briefing.worker import BriefingWorker
from services.cli.arguments import Json
from services.cli.output import say_result
from services.cli.wiring import Wiring, open_bus
from shared.config.settings import load_settings
from shared.core.errors import UserError


async def brief(as_json: Json = False) -> None:
    settings = load_settings().checked(may_use_record=True)
    async with open_bus(settings) as bus:
        settings.checked()
        sources = Wiring(bus, settings).briefing_sources()
        briefing, finished = await BriefingWorker(bus, settings, sources).brief_now()
    path = None if finished.failure else str(path_of(settings.data_dir, briefing.day))
    fields = {"day": briefing.day, "covers": briefing.covers, "sections": briefing.sections}
    lines = [*plain(briefing), *(["", f"Saved as {path}"] if path else [])]
    say_result(as_json, fields | {"summary": finished.summary, "file": path}, *lines, wrap=True)
    if finished.failure:
        raise UserError(finished.failure)
