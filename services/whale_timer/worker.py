"""Connects the whale flow to the streams."""

from collections.abc import Sequence
from typing import get_args

from services.whale_timer.decide import confirmed_id, prompt, prompt_again, settle
from shared.api.halt_switch import read_halt
from shared.bus import Step, Worker
from shared.config.rules import Rules
from shared.events.alerts import Signal
from shared.events.base import Event, Output
from shared.events.replies import RepliesRead, ReplyReceived
from shared.events.verdicts import WhaleRouted
from shared.events.whales import WhaleDue, WhaleExpired, merged_trail, whale_trail
from shared.views.whale import WhaleView, whale_view

Input = WhaleRouted | ReplyReceived | RepliesRead | WhaleDue | WhaleExpired


def worker(rules: Rules, *, has_discord: bool) -> Worker:
    async def handle(step: Step[Input]) -> Sequence[Output]:
        if isinstance(event := step.event, WhaleRouted):
            return prompt(event, await _last_prompt(step, event.signal), rules.whale, step.now())
        if isinstance(event, WhaleExpired):
            if event.cause != "unseen":
                return []
            merged, last = await _merged_into(step, event), await _last_prompt(step, event.signal)
            return prompt_again(merged, last, rules.whale, step.now())

        whale = whale_view(await step.trail(event.signal_id))
        is_used = bool(await step.trail(confirmed_id(event.signal_id), last=1))
        new_id = confirmed_id(event.signal_id, is_used=is_used)
        is_halted = await read_halt(step) is not None
        return settle(whale, new_id, step.now(), awaits_history=has_discord, is_halted=is_halted)

    return Worker("whale-timer", get_args(Input), handle)


async def _last_prompt(step: Step[Event], signal: Signal) -> WhaleView:
    latest = await step.trail(whale_trail(signal), last=1)
    return whale_view(await step.trail(latest[0].subject) if latest else [])


async def _merged_into(step: Step[Event], expired: WhaleExpired) -> list[WhaleRouted]:
    """The alerts merged into this prompt, but not those merged into an earlier run of it."""
    prompted = whale_view(await step.trail(expired.subject)).prompted
    merges = await step.trail(merged_trail(expired.subject))
    trails = await step.trails(m.subject for m in merges if prompted and m.at >= prompted.at)
    return [routed for trail in trails.values() if (routed := whale_view(trail).routed)]
