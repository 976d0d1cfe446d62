"""The doctor's checks, against a loopback server that stands in for outside services."""

import asyncio
import json

import pytest

from services.cli.doctor_checks.setting_names import NAMES, check_names
from shared.bus import Bus
from shared.bus.server import find_binary
from shared.core.errors import UserError
from tests.fakes.upstream import HANG, fake_upstream
from tests.processes import committee
from tests.support import SECRET, free_port

GUILD, ROLE, BOT, ALL_FIVE, ATTACH = "1", "2", "3", "117760", "32768"
TO_POST, ADMINISTRATOR = "3072", "8"


@pytest.fixture
async def outside():
    async with fake_upstream() as server:
        server.replies = {
            "/users/@me": {"id": BOT},
            "/oauth2/applications/@me": {"flags": 1 << 19},
            "/channels/7": {"type": 0, "guild_id": GUILD},
            "/guilds/1/roles": [{"id": GUILD, "permissions": ALL_FIVE}],
            "/guilds/1/members/3": {"roles": [ROLE]},
            "/v1/models/big": {},
            "/models/small": {},
            "/api/signals/active": [],
            f"/bot{SECRET}/getChat": {},
        }
        urls = "DISCORD_API", "TELEGRAM_API", "RAILWAY_API", "ANTHROPIC_BASE", "OPENAI_BASE"
        keys = "DISCORD_BOT_TOKEN", "TELEGRAM_BOT_TOKEN", "ANTHROPIC_API_KEY", "OPENAI_API_KEY"
        server.env = {f"{name}_URL": server.url for name in urls} | dict.fromkeys(keys, SECRET)
        server.env |= {"COMMITTEE_CHANNEL_ID": "7", "TELEGRAM_CHAT_ID": "8"}
        server.env |= {"COMMITTEE_LLM": "openai:small", "COMMITTEE_LLM_RISK": "anthropic:big"}
        yield server


async def test_the_servers_first_download_may_outlast_a_check(doctor, monkeypatch, tmp_path):
    async def slow_download():
        await asyncio.sleep(0.3)
        raise UserError("Valkey could not be fetched")

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(find_binary, "_fetch_valkey", slow_download)

    found = await doctor(0.1, REDIS_URL="")

    assert found["redis"].text == "Valkey could not be fetched"
    assert not {"history", "workers", "backup"} & set(found)


async def test_a_local_model_is_not_said_to_accept_a_key_that_is_unset(doctor, outside):
    found = await doctor(COMMITTEE_LLM="openai:small", OPENAI_BASE_URL=outside.url)

    assert found["model"].status == "ok"
    assert "OPENAI_API_KEY" not in found["model"].text


async def test_a_correct_set_up_passes_and_nothing_is_posted(doctor, outside):
    found = await doctor(**outside.env)

    for check in (
        "discord permissions",
        "discord intent",
        "telegram",
        "model",
        "upstream",
        "alarms",
    ):
        assert found[check].status == "ok", found[check]
    sent = {request.path: request for request in outside.requests}
    assert sent["/guilds/1/members/3"].headers["Authorization"] == f"Bot {SECRET}"
    assert sent[f"/bot{SECRET}/getChat"].query == {"chat_id": "8"}
    assert {request.method for request in outside.requests} == {"GET"}
    assert {request.path for request in outside.requests} >= set(outside.replies)


@pytest.mark.parametrize(
    ("path", "reply", "check", "status"),
    [
        ("/users/@me", 401, "discord token", "failure"),
        ("/users/@me", ["odd"], "discord", "failure"),
        ("/oauth2/applications/@me", {"flags": 0}, "discord intent", "warning"),
        (
            "/oauth2/applications/@me",
            {"interactions_endpoint_url": "https://example.com"},
            "discord clicks",
            "failure",
        ),
        ("/channels/7", 403, "discord permissions", "failure"),
        ("/channels/7", {"type": 4, "guild_id": GUILD}, "discord permissions", "failure"),
        ("/channels/7", {"type": 11, "guild_id": GUILD}, "discord permissions", "warning"),
        ("/models/small", 401, "model", "failure"),
        ("/models/small", 404, "model", "warning"),
        ("/api/signals/active", 500, "upstream", "failure"),
        ("/api/signals/active", {"detail": "Try again"}, "upstream", "failure"),
        ("/api/signals/active", {"signals": [], "has_more": True}, "upstream", "warning"),
    ],
)
async def test_each_fault_outside_is_found(doctor, outside, path, reply, check, status):
    outside.replies[path] = reply

    assert (await doctor(**outside.env))[check].status == status


@pytest.mark.parametrize(
    ("status", "cause"),
    [(401, "refuses the token"), (400, "does not know that chat"), (502, "answered 502")],
)
async def test_telegrams_refusals_are_told_apart(doctor, outside, status, cause):
    outside.replies[f"/bot{SECRET}/getChat"] = status

    found = (await doctor(**outside.env))["telegram"]

    assert (found.status, cause in found.text) == ("failure", True)


@pytest.mark.parametrize(
    ("everyone", "own_role", "cards", "alarms"),
    [
        (TO_POST, "0", "lacks Embed Links, Attach Files, Read Message History in", "has all"),
        ("0", ALL_FIVE, "has all", "has all"),
        ("0", ADMINISTRATOR, "has all", "has all"),
        (
            "0",
            "0",
            "lacks View Channel, Send Messages, Embed",
            "lacks View Channel, Send Messages in",
        ),
    ],
)
async def test_the_bot_has_what_its_own_roles_grant_and_alarms_need_less_than_cards(
    doctor, outside, everyone, own_role, cards, alarms
):
    grants = {GUILD: everyone, ROLE: own_role, "9": ADMINISTRATOR}
    outside.replies["/guilds/1/roles"] = [{"id": k, "permissions": v} for k, v in grants.items()]

    found = await doctor(**outside.env, COMMITTEE_ALARM_CHANNEL_ID=7)

    assert cards in found["discord permissions"].text
    assert alarms in found["alarm channel"].text


async def test_a_channels_overwrites_apply_in_discords_order(doctor, outside):
    overwrites = outside.replies["/channels/7"]["permission_overwrites"] = [
        {"id": ROLE, "allow": ALL_FIVE, "deny": "0"},
        {"id": GUILD, "allow": "0", "deny": ALL_FIVE},
    ]
    assert (await doctor(**outside.env))["discord permissions"].status == "ok"

    overwrites.insert(0, {"id": BOT, "allow": "0", "deny": ATTACH})

    assert "lacks Attach Files in" in (await doctor(**outside.env))["discord permissions"].text


async def test_what_hangs_or_is_down_is_a_finding_that_quotes_no_secret(doctor, outside):
    outside.replies["/users/@me"] = HANG
    closed = f"user:{SECRET}@127.0.0.1:{free_port()}"
    urls = {"REDIS_URL": f"redis://{closed}", "TELEGRAM_API_URL": f"http://{closed}"}

    found = await doctor(0.3, **outside.env | urls)

    assert found["discord"].text == "No answer within 0.3 s"
    assert found["redis"].status == found["telegram"].status == "failure"


async def test_a_server_that_can_lose_data_fails_even_where_config_is_forbidden(doctor, redis_url):
    async with Bus(redis_url) as bus:
        await bus.connection.call(
            "ACL", "SETUSER", "hosted", "on", f">{SECRET}", "~*", "+@all", "-config"
        )
        await bus.connection.call("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
        try:
            found = await doctor(REDIS_URL=redis_url.replace("//", f"//hosted:{SECRET}@", 1))
        finally:
            await bus.connection.call("CONFIG", "SET", "maxmemory-policy", "noeviction")
            await bus.connection.call("ACL", "DELUSER", "hosted")

    assert found["redis persistence"].status == found["redis eviction"].status == "failure"


async def test_bad_files_are_findings_and_hide_no_other(doctor, tmp_path):
    for name in ("rules.toml", "SESSION-STATE.md", "calendar/events.json"):
        (path := tmp_path / "data" / name).parent.mkdir(exist_ok=True)
        path.write_text("{oops")

    found = await doctor()

    assert {found[check].status for check in ("rules", "positions", "calendars")} == {"failure"}
    assert found["data folder"].status == "ok"


@pytest.mark.parametrize(("listen", "code"), [("8080", 0), ("nowhere", 1)])
def test_a_new_desk_passes_and_a_bad_setting_exits_1(listen, code):
    done = committee("doctor", "--json", COMMITTEE_LISTEN=listen)

    assert (done.returncode, json.loads(done.stdout)["ok"]) == (code, not code)


def test_a_misspelt_setting_is_named_and_another_programs_is_left_alone():
    names = ["COMMITEE_LLM", "DISCORD_TOKEN", "REDIS_HOST", "COMMITTEE_LLM_RISK", "PATH", *NAMES]

    found = check_names(dict.fromkeys(names, SECRET))

    assert found.text.partition(": ")[2] == (
        "COMMITEE_LLM (did you mean COMMITTEE_LLM?), "
        "DISCORD_TOKEN (did you mean DISCORD_BOT_TOKEN?)"
    )
