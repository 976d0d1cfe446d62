"""The fake's buttons and slash commands, which must be acknowledged once and within 3 s."""

import re
import time
from dataclasses import dataclass, field

from tests.fakes.discord_shapes import (
    API,
    BOT_ID,
    CHANNEL_ID,
    EPHEMERAL,
    GUILD_ID,
    OWNER_ID,
    broken_form_limits,
    broken_limits,
    error_reply,
    json_reply,
    member,
)
from tests.support import eventually

_COMMAND, _CLICK, _FORM_SENT = 2, 3, 5
_ANSWERS_AT_ONCE, _OPENS_A_FORM = 4, 9


@dataclass
class Interaction:
    deadline: float
    callbacks: int = 0
    acknowledgement: dict | None = None
    answers: list = field(default_factory=list)  # The first answer, then any follow-ups.

    @property
    def text(self):
        """All that has come so far. Nothing marks an answer as the last."""
        return "\n".join(answer["content"] for answer in self.answers)

    @property
    def is_private(self):
        flags = [self.acknowledgement.get("data", {}), *self.answers[1:]]
        return all(each.get("flags", 0) & EPHEMERAL for each in flags)

    @property
    def form(self):
        is_form = self.acknowledgement and self.acknowledgement["type"] == _OPENS_A_FORM
        return self.acknowledgement["data"] if is_form else None

    @property
    def is_too_late(self):
        return not self.acknowledgement and time.monotonic() > self.deadline


class InteractionSide:
    def __init__(self):
        super().__init__()
        self.acknowledge_seconds = 3
        self.may_register = True
        self.commands = {}  # By name.
        self.interactions = {}  # By id, which is also the token.

    async def click(self, message, verb, user_id=OWNER_ID):
        """Press a button, such as take or fill, and return the answer's text or the form.

        A disabled button is pressed too, as it is by someone whose screen is a moment behind.
        """
        buttons = [button for row in message["components"] for button in row["components"]]
        [custom_id] = (b["custom_id"] for b in buttons if re.match(rf"{verb}\d*_", b["custom_id"]))
        data = {"custom_id": custom_id, "component_type": 2}
        return await self._interact(_CLICK, data, user_id, message["channel_id"], message=message)

    async def full_card(self, message):
        """Press Full card, and return the private message that answers."""
        await self.click(message, "full")
        return [*self.interactions.values()][-1].answers[0]

    async def send_form(self, form, text=None, user_id=OWNER_ID, **typed):
        """Type `text` in a form's one box, or change boxes by id, and return the answer's text."""
        filled = []
        for label in form["components"]:
            if "component" not in label:  # Plain text.
                filled.append({"type": label["type"], "id": 2 * len(filled) + 1})
                continue
            name, shown = label["component"]["custom_id"], label["component"].get("value", "")
            value = typed.pop(name, shown) if text is None else text
            box = {"type": 4, "id": 2 * len(filled) + 2, "custom_id": name, "value": value}
            filled.append({"type": label["type"], "id": box["id"] - 1, "component": box})
        assert not typed, "the form has no such box"
        data = {"custom_id": form["custom_id"], "components": filled}
        return await self._interact(_FORM_SENT, data, user_id)

    async def command(self, name, user_id=OWNER_ID, **options):
        """Run a slash command once it is registered, and return the answer's text."""
        command = await eventually(lambda: self.commands.get(name))
        required = {option["name"] for option in command["options"] if option.get("required")}
        assert required <= set(options) <= {option["name"] for option in command["options"]}
        given = [{"name": key, "type": 3, "value": value} for key, value in options.items()]
        data = {"id": command["id"], "name": name, "type": 1, "options": given}
        return await self._interact(_COMMAND, data, user_id)

    async def _interact(self, kind, data, user_id, channel_id=CHANNEL_ID, **more):
        interaction = Interaction(time.monotonic() + self.acknowledge_seconds)
        self.interactions[key := self._new_id()] = interaction
        payload = {
            "id": key,
            "token": key,
            "type": kind,
            "version": 1,
            "application_id": str(BOT_ID),
            "attachment_size_limit": self.max_upload_bytes,
            "guild_id": str(GUILD_ID),
            "channel": {"id": str(channel_id), "type": 0, "name": "committee", "position": 0},
            "member": member(user_id),
            "data": data,
        }
        for socket in list(self._sockets):
            await self._send(socket, "INTERACTION_CREATE", payload | more)
        await eventually(lambda: interaction.answers or interaction.form or interaction.is_too_late)
        if interaction.form:
            return interaction.form
        assert interaction.answers, "This interaction failed: no bot acknowledged it in time"
        return interaction.text

    def _route_interactions(self, router):
        webhook = API + "/webhooks/{application}/{interaction_token}"
        router.add_put(API + "/applications/{application}/commands", self._register)
        router.add_post(API + "/interactions/{id}/{interaction_token}/callback", self._acknowledge)
        router.add_patch(webhook + "/messages/@original", self._answer)
        router.add_post(webhook, self._answer)

    async def _register(self, request):
        if not self.may_register:
            return error_reply(403, 50001, "Missing Access")
        self.commands = {
            command["name"]: command | {"id": self._new_id(), "application_id": str(BOT_ID)}
            for command in await request.json()
        }
        return json_reply(list(self.commands.values()))

    async def _acknowledge(self, request):
        body, key = await request.json(), request.match_info["interaction_token"]
        interaction = self.interactions[key]
        interaction.callbacks += 1
        if interaction.is_too_late:
            return error_reply(404, 10062, "Unknown interaction")
        if interaction.acknowledgement:
            return error_reply(400, 40060, "Interaction has already been acknowledged.")
        if body["type"] == _OPENS_A_FORM and (broken := broken_form_limits(body["data"])):
            return error_reply(400, 50035, f"Invalid Form Body: {', '.join(broken)}")
        interaction.acknowledgement = body
        if body["type"] == _ANSWERS_AT_ONCE:
            interaction.answers.append(self._message(body["data"], BOT_ID))
        return json_reply({"interaction": {"id": key, "type": body["type"]}})

    async def _answer(self, request):
        body = await request.json()
        interaction = self.interactions[request.match_info["interaction_token"]]
        if not interaction.acknowledgement:
            return error_reply(404, 10015, "Unknown Webhook")
        if broken := broken_limits(body):
            return error_reply(400, 50035, f"Invalid Form Body: {', '.join(broken)}")
        interaction.answers.append(answer := self._message(body, BOT_ID))
        return json_reply(answer)
