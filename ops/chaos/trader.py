"""A simulated trader, who races conflicting answers in Discord and at the desk."""

import asyncio
import random
from contextlib import suppress
from datetime import datetime

import aiohttp

from ops.chaos.deployment import SECRET, Deployment
from ops.chaos.evidence import TraderAction, WhaleReply, card_id, prompt_id
from ops.chaos.plan import Plan
from tests.desk.pictures import SCREENSHOT

# Sequences of actions on a card. The actions within one inner list race each other.
CARD_ACTIONS = (
    [],
    [["take"]],
    [["take", "pass"]],
    [["take", "take", "pass"]],
    [["watch"]],
    [["watch"], ["take", "pass"]],
    [["object"]],
    [["object", "object"], ["take", "pass"]],
    [["object", "take", "watch"]],
)
WHALE_REPLIES = ([], ["image"], ["image"], ["skip"], ["image", "skip"], ["image", "image"])


class Trader:
    def __init__(self, plan: Plan, deployment: Deployment) -> None:
        self._plan, self._discord = plan, deployment.discord
        self._desks = deployment.origins("COMMITTEE_DESK_LISTEN")
        self.actions: list[TraderAction] = []
        self.replied: list[WhaleReply] = []

    async def answer_until(self, stop: asyncio.Event) -> None:
        """Answer each card and prompt as it appears in the channel."""
        handlers = (
            (self._discord.cards, card_id, self._answer_card),
            (self._discord.prompts, prompt_id, self._answer_prompt),
        )
        seen = set()
        async with asyncio.TaskGroup() as answering:
            while not stop.is_set():
                for messages, id_of, answer in handlers:
                    for message in messages():
                        if (signal_id := id_of(message)) not in seen:
                            seen.add(signal_id)
                            rng = self._plan.rng(f"trader/{len(seen)}")
                            answering.create_task(answer(signal_id, message, rng))
                await asyncio.sleep(0.2)

    async def _answer_card(self, signal_id: str, card: dict, rng: random.Random) -> None:
        for verbs in rng.choice(CARD_ACTIONS):
            await asyncio.sleep(rng.uniform(0, 1.5))
            await asyncio.gather(
                *(
                    self._on_the_desk(signal_id, verb, rng.choice(self._desks))
                    if rng.random() < 0.5
                    else self._in_discord(signal_id, verb, card)
                    for verb in verbs
                )
            )

    async def _in_discord(self, signal_id: str, verb: str, card: dict) -> None:
        text = ""
        with suppress(AssertionError):  # No bot answered.
            if verb == "object":
                form = await self._discord.click(card, "reevaluate")
                text = await self._discord.send_form(form, "Earnings are near")
            else:
                text = await self._discord.click(card, verb)
        self.actions.append(TraderAction(signal_id, verb, text))

    async def _on_the_desk(self, signal_id: str, verb: str, origin: str) -> None:
        route, value = ("objection", "Too late") if verb == "object" else ("decision", verb)
        text = ""
        with suppress(aiohttp.ClientError, TimeoutError):
            async with aiohttp.request(
                "POST",
                f"{origin}/api/signals/{signal_id}/{route}",
                json={route: value},
                headers={"Authorization": f"Bearer {SECRET}"},
                timeout=aiohttp.ClientTimeout(total=15),
            ) as reply:
                answer = await reply.json()
                text = answer.get("reply") or answer["error"]
        self.actions.append(TraderAction(signal_id, verb, text))

    async def _answer_prompt(self, signal_id: str, prompt: dict, rng: random.Random) -> None:
        await asyncio.sleep(rng.uniform(0, 3))
        for kind in rng.choice(WHALE_REPLIES):
            if prompt in self._discord.messages:  # A duplicate may have been deleted meanwhile.
                text, image = ("skip", None) if kind == "skip" else ("", SCREENSHOT)
                reply = await self._discord.reply(prompt, text, image)
                sent_at = datetime.fromisoformat(reply["timestamp"])
                self.replied.append(WhaleReply(signal_id, reply["id"], kind, sent_at))
