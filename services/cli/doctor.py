"""`doctor`: runs every check concurrently, and prints a fix for each problem."""

import asyncio
import os
from collections import Counter
from collections.abc import Awaitable, Mapping

from services.cli.arguments import Json
from services.cli.doctor_checks import feeds, files
from services.cli.doctor_checks.backups import check_backup
from services.cli.doctor_checks.discord_bot import check_bot
from services.cli.doctor_checks.finding import Finding, failure, ok, warning
from services.cli.doctor_checks.redis_server import (
    check_history,
    check_redis,
    check_workers,
    fetch_server,
)
from services.cli.doctor_checks.setting_names import check_names
from services.cli.doctor_checks.telegram import check_telegram
from services.cli.output import say, say_json, say_table
from shared.config.environment import with_dotenv
from shared.config.settings import Settings, read_settings
from shared.core.errors import Outage, UserError
from shared.formats.text import clip, counted, one_line

DEADLINE_SECONDS = 8.0


async def doctor(as_json: Json = False) -> None:
    findings = await diagnose(os.environ)
    counts = Counter(each.status for each in findings)
    if as_json:
        say_json({"ok": not counts["failure"], "checks": findings})
    else:
        rows: list[tuple[str, str, str]] = []
        for each in findings:
            rows.append((each.status, each.check, one_line(each.text, 1000)))
            rows += [("", "", f"Fix: {each.fix}")] if each.fix else []
        say_table(rows)
        say("", ", ".join(counted(counts[status], status) for status in ("failure", "warning")))
    if failed := dict.fromkeys(each.check for each in findings if each.status == "failure"):
        raise UserError(f"these checks failed: {', '.join(failed)}")


async def diagnose(
    environment: Mapping[str, str], seconds: float = DEADLINE_SECONDS
) -> list[Finding]:
    try:
        variables = with_dotenv(environment)
        settings = read_settings(environment).with_defaults()
        has_own_server, _ = bool(settings.redis_url), settings.namespace  # Either may raise.
    except (UserError, OSError) as error:
        fix = "Correct it in .env or the environment. Nothing else can be checked until then"
        return [failure("settings", str(error), fix)]

    network = "Check the network, and any address that you have set for it"
    embedded = "Check COMMITTEE_DATA_DIR, and server/server.log in it"
    server = "Start the server, or correct REDIS_URL" if has_own_server else embedded
    no_server = [] if has_own_server else await fetch_server(settings)
    server_checks = [
        ("redis", check_redis, server),
        ("history", check_history, server),
        ("workers", check_workers, server),
        ("backup", check_backup, "Try it: committee backup FILE"),
    ]
    checks = [
        *((name, check(settings), fix) for name, check, fix in server_checks if not no_server),
        ("discord", check_bot(settings.discord), network),
        ("telegram", check_telegram(settings.telegram), network),
        ("model", feeds.check_models(settings), network),
        ("upstream", feeds.check_upstream(settings), network),
        ("market data", feeds.check_market(settings), network),
        ("filings", feeds.check_filings(settings), network),
        ("positions", files.check_positions(settings), "Fix it, and check: committee positions"),
        ("calendars", files.check_calendars(settings), "Check COMMITTEE_CALENDAR_DIR"),
        ("prompts", files.check_prompts(settings), "Fix the file, or delete it"),
        ("data folder", files.check_data_folder(settings), "Make COMMITTEE_DATA_DIR writable"),
    ]
    found = await asyncio.gather(*(_run_check(seconds, *check) for check in checks))
    return [
        *_check_settings(settings, variables),
        *no_server,
        *(finding for findings in found for finding in findings),
        _check_alarms(settings),
    ]


async def _run_check(
    seconds: float, name: str, check: Awaitable[list[Finding]], fix: str
) -> list[Finding]:
    try:
        async with asyncio.timeout(seconds):
            return await check
    except TimeoutError:
        cause = f"No answer within {seconds:g} s"
    except (UserError, Outage) as error:
        cause = str(error)
    except Exception as error:  # Its message may hold a URL with a password.
        reason = os.strerror(error.errno) if isinstance(error, OSError) and error.errno else None
        cause = f"The check failed: {type(error).__name__}" + (f" ({reason})" if reason else "")
    return [failure(name, cause, fix)]


def _check_settings(settings: Settings, variables: Mapping[str, str]) -> list[Finding]:
    """Invalid settings fall back to defaults, so that one mistake does not hide the others."""
    faults = dict(settings.faults)
    source, bad_rules = settings.rules_source, faults.pop("rules", None)
    bad_rules = source.fault or bad_rules
    fix = "Correct it in .env or the environment"
    found = [failure("settings", fault, fix) for fault in dict.fromkeys(faults.values())]
    found = found or [check_names(variables)]
    if bad_rules:
        fix = "Correct that line, or delete it to use the default"
        return [*found, failure("rules", bad_rules, fix)]
    entries = settings.rules.strategies
    if (size := settings.rules.risk.account_size) is None:
        fix = f"Enter it on the Set-up page, or set account_size under [risk] in {source.path}"
        cards = "some cards" if any(each.account_size for each in entries.values()) else "cards"
        account = warning("account size", f"Not set, so {cards} give no size", fix)
    else:
        account = ok("account size", f"${size:,.0f}")
    strategies = [ok("strategies", clip(", ".join(entries), 200))] if entries else []
    rules = ok("rules", "The rules are valid")
    if source.recorded not in (None, source.from_file):
        text = f"The desk's rules come from another file than {source.path}"
        rules = warning("rules", text, "To use this one, save it again while a worker runs here")
    return [*found, rules, *strategies, account]


def _check_alarms(settings: Settings) -> Finding:
    channels = {"Discord": settings.discord, "Telegram": settings.telegram}
    if not (names := " and ".join(name for name, channel in channels.items() if channel)):
        fix = "Set up Discord, or set TELEGRAM_BOT_TOKEN and TELEGRAM_CHAT_ID"
        return warning("alarms", "No alarm can reach your phone", fix)
    if settings.ping_url:
        return ok("alarms", f"They go to {names}, and a ping covers the loss of this machine")
    return ok("alarms", f"They go to {names}. Set COMMITTEE_PING_URL to learn if this machine dies")
