"""The files for Docker, HTTPS and systemd, each read by its own tool."""

import json
import os
import shutil
import subprocess
import sys
from unittest.mock import ANY

import aiohttp
import pytest

from shared.config.environment import read_dotenv
from shared.config.rules import Rules
from shared.config.rules_file import load_rules
from shared.config.workers import WORKERS
from tests.processes import ROOT, Running, post
from tests.support import eventually, free_port


def tool(name):
    if not (found := shutil.which(name)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not on PATH")
    return found


def every(name):
    """Each copy of a program that is on PATH, or else its bare name."""
    found = filter(None, (shutil.which(name, path=folder) for folder in os.get_exec_path()))
    return sorted(set(map(os.path.realpath, found))) or [name]


def test_the_examples_change_no_default(make_settings):
    example = read_dotenv(ROOT / ".env.example")

    assert make_settings(**example) == make_settings(COMMITTEE_MARKET_DATA="yahoo")
    assert load_rules(ROOT / "ops" / "rules.example.toml") == Rules()


def test_compose_runs_each_worker_beside_a_private_durable_redis(tmp_path):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    example = (ROOT / ".env.example").read_text()
    (tmp_path / ".env").write_text(example.replace("TRADIER_TOKEN=", "TRADIER_TOKEN=can-trade"))
    command = [tool("docker-compose"), "--profile", "https", "config", "--format", "json"]

    services = json.loads(subprocess.check_output(command))["services"]

    redis, caddy = services.pop("redis"), services.pop("caddy")
    assert "ports" not in redis
    assert "--appendonly yes --appendfsync always" in " ".join(redis["command"])
    assert [port["published"] for port in caddy["ports"]] == ["80", "443"]
    runs = {name: service["command"][2:-2] for name, service in services.items()}
    assert sorted(worker for names in runs.values() for worker in names) == sorted(WORKERS)
    assert all(runs[name] == [name] for name in WORKERS if WORKERS[name].is_critical)
    assert runs["watchdog"] == ["watchdog"]
    assert len({service["image"] for service in services.values()}) == 1
    assert sum("build" in service for service in services.values()) == 1
    for name, service in services.items():
        assert service["command"] == ["committee", "run", *runs[name], "--health-file", ANY]
        assert service["command"][-1] in service["healthcheck"]["test"][1]
        assert service["restart"] == "unless-stopped"
        assert {WORKERS[each].reads_prices for each in runs[name]} == {"can-trade" in str(service)}
        assert service["environment"]["REDIS_URL"] == "redis://redis:6379"
        read_only = {mount["target"] for mount in service["volumes"] if mount.get("read_only")}
        assert read_only == {"/positions", "/calendar", "/prompts"}
        assert service["environment"]["COMMITTEE_RULES"] == ""


@pytest.mark.parametrize("given", ["./rules", "./rules/rules.toml"])
def test_compose_mounts_the_rules_folder_or_file(tmp_path, make_settings, given):
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    (tmp_path / ".env").write_text(f"COMMITTEE_RULES={given}")
    command = [tool("docker-compose"), "config", "--format", "json"]

    desk = json.loads(subprocess.check_output(command))["services"]["desk"]

    folder = desk["environment"]["COMMITTEE_RULES"]
    [mount] = [each for each in desk["volumes"] if each["target"] == folder]
    assert not mount.get("read_only")
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "rules.toml").write_text("gates.daily_cap = 3")
    assert make_settings(COMMITTEE_RULES=mount["source"]).rules.gates.daily_cap == 3


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_finds_no_fault_in_the_unit(tmp_path):
    unit = (ROOT / "ops" / "committee.service").read_text()
    (tmp_path / "committee.service").write_text(unit.replace("/opt/committee/.venv", sys.prefix))

    verdict = subprocess.run(
        ["systemd-analyze", "verify", tmp_path / "committee.service"],
        capture_output=True,
        text=True,
        check=True,
    )

    assert "committee.service" not in verdict.stderr  # A misspelt key is only warned of.


@pytest.mark.parametrize("program", every("caddy"))
async def test_caddy_passes_on_the_webhook_and_the_desk_and_logs_no_secret(tmp_path, program):
    front, back, desk = (f"127.0.0.1:{free_port()}" for _ in range(3))
    private = {"XDG_DATA_HOME": str(tmp_path), "XDG_CONFIG_HOME": str(tmp_path)}
    places = {
        "COMMITTEE_DOMAIN": f"http://{front}",
        "COMMITTEE_INGESTOR": back,
        "COMMITTEE_DESK": desk,
    }
    caddyfile = (ROOT / "ops" / "Caddyfile").read_text()
    (tmp_path / "Caddyfile").write_text(caddyfile.replace("{\n", "{\ndefault_bind 127.0.0.1\n", 1))
    url = f"http://{front}/api/signals/webhook?secret=hunter2hunter2"

    async def status_of(url):
        async with aiohttp.request("GET", url) as reply:
            return reply.status

    with Running("run", program=tool(program), **private | places) as caddy:
        await caddy.says("serving initial configuration")
        assert await status_of(url) == 502
        with Running(
            "run", "ingestor", COMMITTEE_LISTEN=back, WEBHOOK_SECRET="hunter2hunter2"
        ) as i:
            await i.says("listening")
            assert (await post(url, {"ticker": "SPY", "direction": "LONG"}))[0] == 202
        with Running("run", "desk", COMMITTEE_DESK_LISTEN=desk) as d:
            await d.says("listening")
            assert await status_of(f"http://{front}/history") == 401
        await eventually(lambda: "502" in caddy.output)
        assert "hunter2" not in caddy.output
