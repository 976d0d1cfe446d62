"""Edits posted cards and prompts to match their trails, and cards to match the halt switch.

Each edit is guarded by the trail. One that arrives after a newer edit cannot commit, so it is
redone from the current trail, and the last edit is correct in any order and on any replica.
A worker that dies with an edit in flight escapes that guard. So a final outcome that followed
another edit, and the end of a re-evaluation, are written again after `REWRITE_DELAY`.
"""

import asyncio
from datetime import timedelta

import discord

from services.discord_publisher.bot.channel import Channel, MessageRefused
from services.discord_publisher.bot.embed import fingerprint_of
from services.discord_publisher.decide import intents
from shared.api.open_cards import open_cards
from shared.bus import ConsumerConfig, Step, Worker
from shared.core.errors import Outage
from shared.core.log import log
from shared.events.base import Event, Output, Timer
from shared.events.bus_events import EntryDeadLettered
from shared.events.control import HALT_TRAIL, DeskHalted, DeskResumed, HaltEvent
from shared.events.decisions import CardDue, CardExpired, DecisionMade, RevisionOrdered
from shared.events.lookups import ChartDrawn, PayoffDrawn
from shared.events.notices import SignalExpired
from shared.events.posts import CardPosted, PromptPosted
from shared.events.recommendations import RecommendationMade, RevisionDropped
from shared.events.whales import WhaleConfirmed, WhaleExpired
from shared.render.halted_card import halted_card
from shared.render.outcome_card import posted_card
from shared.render.whale_card import ended_whale_card
from shared.store.images import Images
from shared.views.card import CardView, card_view, is_evaluation_failure
from shared.views.halt import active_halt
from shared.views.whale import WhaleView, whale_view

GROUP = "card-editor"
STEPS_AT_ONCE = 32  # Enough that an outcome gets a slot while most wait to upload.
UPLOAD_TRIES = 3
REWRITE_DELAY = timedelta(minutes=1)

_CARD_EVENTS = (CardPosted, ChartDrawn, PayoffDrawn, DecisionMade, CardExpired)
_REVISION_EVENTS = (RevisionOrdered, RecommendationMade, RevisionDropped, EntryDeadLettered)
_PICTURE_EVENTS = (CardPosted, ChartDrawn, PayoffDrawn, RecommendationMade)
_PROMPT_EVENTS = (PromptPosted, WhaleConfirmed, WhaleExpired)


class CardEditor:
    """Text and images use separate connections, so that an outcome never waits for an upload."""

    def __init__(
        self, edits: Channel, uploads: Channel, images: Images, config: ConsumerConfig
    ) -> None:
        self._edits, self._uploads, self._images = edits, uploads, images
        self._config = config
        self._uploading = asyncio.Lock()
        reads = (
            *_CARD_EVENTS,
            *_REVISION_EVENTS,
            *_PROMPT_EVENTS,
            DeskHalted,
            DeskResumed,
            CardDue,
        )
        self.worker = Worker(GROUP, reads, self._handle, concurrency=STEPS_AT_ONCE)

    async def _handle(self, step: Step[Event]) -> list[Output]:
        event = step.event
        if isinstance(event, RecommendationMade | EntryDeadLettered) and not _ends_revision(event):
            return []
        if isinstance(event, HaltEvent):  # Each card gets its own step, guarded by its own trail.
            return [CardDue(at=step.now(), signal_id=each) for each in await open_cards(step.bus)]
        signal_id = event.signal_id if isinstance(event, CardDue) else event.subject
        trail = await step.trail(signal_id)
        if isinstance(event, _PROMPT_EVENTS):
            await self._edit_prompt(whale_view(trail))
            return []
        card = card_view(trail)
        if isinstance(event, CardDue) and card.made and not card.posted:
            await self._delete_late_posts(step, card, trail)
        halts = await step.trail(HALT_TRAIL, last=1)
        is_halted = active_halt(halts) is not None
        met_a_halt = is_halted or any(
            each.at >= made.at for each in halts for made in card.revisions[:1]
        )
        could_be_undone = card.objections or met_a_halt or (card.watch and card.final)
        if could_be_undone or not isinstance(event, CardDue):
            await self._edit_card(step, card, is_halted=is_halted, met_a_halt=met_a_halt)
        if could_be_undone and (event == card.final or _ends_revision(event)):
            return [Timer(CardDue(at=step.now() + REWRITE_DELAY, signal_id=signal_id))]
        return []

    async def _delete_late_posts(
        self, step: Step[Event], card: CardView, trail: list[Event]
    ) -> None:
        """A post that lands after its card was given up is not on record, and would look open."""
        if any(isinstance(each, SignalExpired) for each in trail) and (sent := intents(trail)):
            fingerprint = fingerprint_of(posted_card(card, step.now()))
            after = int(sent[0].value["after_message_id"])
            for message_id in await self._edits.copies(fingerprint, after):
                await self._edits.delete(message_id)

    async def _edit_prompt(self, whale: WhaleView) -> None:
        message_id = whale.posted and self._edits.message_id(whale.posted.post)
        if message_id and whale.prompted and whale.outcome:
            await self._edits.edit(message_id, ended_whale_card(whale.prompted, whale.outcome))

    async def _edit_card(
        self, step: Step[Event], card: CardView, *, is_halted: bool, met_a_halt: bool
    ) -> None:
        message_id = card.posted and self._edits.message_id(card.posted.post)
        if not (message_id and card.made):
            return
        is_revised = card.revision > 1
        current = posted_card(card, step.now())
        if is_halted and card.final is None:
            current = halted_card(current)
        if card.outcome or card.objections or is_revised or met_a_halt:
            await self._edits.edit(message_id, current)
        images = {
            "screenshot": current.screenshot,
            "chart": current.chart,
            "payoff": current.payoff,
        }
        pictures = {f"{kind}-{image[-16:]}": image for kind, image in images.items() if image}
        is_changed = is_revised or card.choice > 1
        if isinstance(step.event, _PICTURE_EVENTS) and (pictures or is_changed):
            async with self._uploading:
                await self._attach(message_id, pictures, is_changed)

    async def _attach(self, message_id: int, pictures: dict[str, str], is_changed: bool) -> None:
        """Waits while Discord is unreachable. If only uploads fail, the image is left off."""
        for tries in range(1, UPLOAD_TRIES + 1):
            if (files := await self._uploads.files(message_id)) is None:
                return
            kept = [file for file in files if file.filename in pictures]
            # An old picture is of another trade. An empty list may mean that we cannot see it.
            if is_changed and (kept != files or not files):
                await self._uploads.keep_only(message_id, files := kept)
            try:
                for name, image in pictures.items():
                    if all(file.filename != name for file in files):
                        files = await self._add(message_id, files, name, image)
            except Outage:
                await asyncio.sleep(self._config.back_off(tries))
            else:
                return
        log.warning("an image is left off its card", cause="its upload keeps failing")

    async def _add(
        self, message_id: int, files: list[discord.Attachment], name: str, image: str
    ) -> list[discord.Attachment]:
        cause = "it is not in this machine's data folder"
        if data := await asyncio.to_thread(self._images.load, image):
            try:
                return await self._uploads.attach(message_id, files, name, data)
            except MessageRefused as refusal:
                cause = str(refusal)
        log.warning("an image is left off its card", image=name, cause=cause)
        return files


def _ends_revision(event: Event) -> bool:
    if isinstance(event, RecommendationMade):
        return event.revision > 1
    return isinstance(event, RevisionDropped) or is_evaluation_failure(event)
