"""Discord's ids, payloads and limits."""

import itertools
import json
import re
from datetime import UTC, datetime

from aiohttp import web

TOKEN = "a-made-up-bot-token"
CHANNEL_ID, BOT_ID, OWNER_ID, TEAM_ID, GUILD_ID, STRANGER_ID, OTHER_BOT_ID = (
    900_000_000_000_000_001 + i for i in range(7)
)
EPHEMERAL, SILENT = 1 << 6, 1 << 12
API = "/api/v10"
BODY, UPLOADS = web.RequestKey("body", dict), web.RequestKey("uploads", list)


def broken_limits(body):
    """Which of Discord's limits a message breaks. Lengths are in UTF-16, the stricter count."""
    embeds, rows = body.get("embeds", []), body.get("components", [])
    texts = []  # Of all embeds: name, text, least, most.
    counts = [("embeds", len(embeds), 10), ("rows", len(rows), 5)]
    for embed in embeds:
        counts.append(("fields", len(embed.get("fields", [])), 25))
        texts += [
            ("title", embed.get("title", ""), 0, 256),
            ("description", embed.get("description", ""), 0, 4096),
            ("footer", embed.get("footer", {}).get("text", ""), 0, 2048),
            ("author", embed.get("author", {}).get("name", ""), 0, 256),
        ]
        for field in embed.get("fields", []):
            texts += [("field name", field["name"], 1, 256), ("field", field["value"], 1, 1024)]
    counts.append(("embed total", sum(length(text) for _, text, _, _ in texts), 6000))
    counts.append(("users", len(body.get("allowed_mentions", {}).get("users", [])), 100))
    texts += [
        ("content", body.get("content") or "", 0 if embeds else 1, 2000),
        ("nonce", str(body.get("nonce", "")), 0, 25),
    ]
    for row in rows:
        counts.append(("buttons", len(row["components"]), 5))
        for button in row["components"]:
            texts += [("label", button["label"], 1, 80), ("custom_id", button["custom_id"], 1, 100)]
    return [name for name, count, most in counts if count > most] + [
        name
        for name, text, least, most in texts
        if len(text.strip()) < least or length(text) > most
    ]


def broken_form_limits(form):
    texts = [("custom_id", form["custom_id"], 100), ("title", form["title"], 45)]
    for label in (each for each in form["components"] if "component" in each):
        box = label["component"]
        texts += [("label", label["label"], 45), ("box", box["custom_id"], 100)]
        texts.append(("placeholder", box.get("placeholder", "none"), 100))
        texts.append(("description", label.get("description", "none"), 100))
        texts.append(("value", box.get("value", "none"), box.get("max_length", 4000)))
    too_many = ["components"] if len(form["components"]) > 5 else []
    return too_many + [name for name, text, most in texts if not 1 <= length(text) <= most]


def length(text):
    return len(text.encode("utf-16-le")) // 2


def as_kept(embed):
    """Discord keeps an embed's time in UTC, to the millisecond."""
    if "timestamp" not in embed:
        return embed | {"type": "rich"}
    at = datetime.fromisoformat(embed["timestamp"]).astimezone(UTC)
    return embed | {"type": "rich", "timestamp": at.isoformat(timespec="milliseconds")}


def numbered(rows):
    ids = itertools.count(1)
    return [
        row | {"id": next(ids), "components": [c | {"id": next(ids)} for c in row["components"]]}
        for row in rows
    ]


def user(user_id):
    return {
        "id": str(user_id),
        "username": f"user{user_id}",
        "discriminator": "0",
        "avatar": None,
        "global_name": None,
        "primary_guild": None,
        "flags": 0,
        "public_flags": 0,
        "bot": int(user_id) in (BOT_ID, OTHER_BOT_ID),
    }


def member(user_id):
    return {"user": user(user_id), "roles": [], "flags": 0, "joined_at": None}


def mentions(content, allowed):
    """Whom a text pings. With no word on it, that is everyone it names."""
    allowed = allowed or {"parse": ["users", "roles", "everyone"]}
    kinds, users = allowed.get("parse", []), [str(each) for each in allowed.get("users", [])]
    named = dict.fromkeys(re.findall(r"<@!?(\d+)>", content))
    return {
        "mentions": [user(each) for each in named if "users" in kinds or each in users],
        "mention_roles": re.findall(r"<@&(\d+)>", content) if "roles" in kinds else [],
        "mention_everyone": "everyone" in kinds and bool(re.search("@everyone|@here", content)),
    }


def json_reply(body, status=200):
    # discord.py wants exactly this content type, and takes a 429 with no Via for Cloudflare's.
    headers = {"Content-Type": "application/json", "Via": "1.1 google"}
    return web.Response(body=json.dumps(body).encode(), status=status, headers=headers)


def error_reply(status, code, message):
    return json_reply({"code": code, "message": message}, status)
