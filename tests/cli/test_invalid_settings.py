"""A mistake in the rules or in a setting stops only what needs it."""

import asyncio
from pathlib import Path

import pytest

from services.approvals.worker import worker as approvals
from services.assistant.mcp.conversation import Conversation
from services.cli.command_list import COMMANDS
from shared.api.halt_switch import read_halt
from shared.bus import Bus
from shared.bus.consumer import hosts_running
from shared.config.rules import Rules
from shared.config.settings import load_settings
from shared.core.errors import UserError
from shared.events.requests import DecisionRequested
from tests.builders import recommended
from tests.processes import committee
from tests.support import eventually, stored

FAULT = "unknown key [gates] min_scor"
WORK = [
    "halt",
    "resume",
    "trail sig_SPY",
    "dead",
    "positions book.md",
    "regime --defcon RED",
    "review QQQ long",
    "grade",
    "scorecard",
    "archive --days 90",
    "backup desk.backup",
    "acknowledge",
    "project",
    "session list",
    "buy KO 2 --price 60",
    "sell KO 1 --price 61",
    "note KO late",
    "stop KO 59",
    "close KO --price 61",
    "trades",
    "journal list",
    "import fills.csv",
]
REFUSE = [
    "up",
    "send alert.json",  # A strategy's message pattern can change how an alert is read.
    "check-alert alert.json",
    "run gatekeeper",
    "decide sig_SPY take",
    "reevaluate sig_SPY why",
    "brief",
    "book",
    "research why",
    "earnings AAPL",
    "chain AAPL",
    "options AAPL long",
    "whatif --rules good.toml",
    "backtest alert.json --out out",
    "tune --out proposed.toml",
    "archive",
]
ANSWER_FOR_THEMSELVES = {"alive gatekeeper": "no gatekeeper", "approved x": "no signal has the id"}
ANSWER_FOR_THEMSELVES |= {"fill x --entry 1": "no signal has the id", "restore x": "does not exist"}
ANSWER_FOR_THEMSELVES |= {"unfilled x": "no signal has the id"}


@pytest.fixture
async def desk(redis_url, namespace, monkeypatch, tmp_path):
    """An open card, and a rules file that became invalid afterwards."""
    monkeypatch.setenv("REDIS_URL", redis_url)
    monkeypatch.setenv("COMMITTEE_NAMESPACE", namespace)
    files = {
        "data/rules.toml": "[gates]\nmin_scor = 70\n",
        "good.toml": "",
        "fills.csv": "Date,Action,Symbol,Quantity,Price,Fees & Comm,Amount",
        "alert.json": '{"ticker": "SPY", "direction": "LONG"}',
        "book.md": "## Active Positions\n| Ticker | Type | Qty |\n|-|-|-|\n|VTI|SHARES|2|\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    async with Bus(redis_url, namespace) as bus:
        await bus.append(recommended(at=bus.clock()))
        yield bus


def test_every_command_is_considered_here():
    tested = {line.split()[0] for line in (*WORK, *REFUSE, *ANSWER_FOR_THEMSELVES)}

    assert COMMANDS.keys() - tested == {"status", "doctor", "tail", "mcp"}


def test_what_needs_no_rules_works(desk):
    for line in (*WORK, "session new"):
        done = committee(*line.split())
        assert (done.returncode, FAULT in done.stdout + done.stderr) == (0, False), done
    for line, answer in ANSWER_FOR_THEMSELVES.items():
        assert answer in committee(*line.split()).stderr


async def test_what_needs_the_rules_refuses_and_stores_nothing(desk):
    before = await stored(desk)

    for line in REFUSE:
        done = committee(*line.split())
        assert (done.returncode, FAULT in done.stderr) == (1, True), done

    assert await stored(desk) == before


def test_status_and_doctor_name_every_fault_and_report_the_rest(desk):
    status, doctor = (committee(name, COMMITTEE_LISTEN="nowhere") for name in ("status", "doctor"))

    for done in (status, doctor):
        said = " ".join(done.stdout.split())
        assert (FAULT in said, "COMMITTEE_LISTEN must be" in said) == (True, True), done
    assert (status.returncode, "Dead letters: none" in status.stdout) == (0, True)
    assert doctor.returncode == 1


async def test_a_running_worker_still_answers_a_decision(desk, start):
    await start(desk, approvals(Rules()))
    await eventually(lambda: hosts_running(desk, "approvals"))

    done = await asyncio.to_thread(committee, "decide", "sig_SPY", "pass")

    assert (done.returncode, len(await stored(desk, DecisionRequested))) == (0, 1), done


async def test_an_assistant_can_halt(desk):
    told = await Conversation(desk, load_settings()).ask({"type": "HALT"}, progress=None)

    assert (told.failed, await read_halt(desk) is not None) == (False, True)


async def test_no_unrelated_setting_keeps_the_trader_from_halting(desk, tmp_path):
    (tmp_path / ".env").write_text(
        "COMMITTEE_LLM=gpt\nDISCORD_BOT_TOKEN=x\nCOMMITTEE_POLL_SECONDS=soon\nCOMMITTEE_LISTEN=?\n"
        "COMMITTEE_RULES=gone.toml\nSEC_USER_AGENT=me\nTELEGRAM_BOT_TOKEN=“x”\nmy notes\n"
    )

    done = committee("halt", COMMITTEE_MARKET_DATA="gone")

    assert (done.returncode, await read_halt(desk) is not None) == (0, True), done


@pytest.mark.parametrize("line", ["REDIS_URL=localhost", "redis url: x", "COMMITTEE_NAMESPACE=“a”"])
def test_an_invalid_redis_url_or_namespace_halts_no_other_desk(line, tmp_path):
    Path(".env").write_text(line)

    done = committee("halt")

    assert (done.returncode, done.stdout) == (1, "")


@pytest.mark.parametrize("spoil", [Path.mkdir, lambda path: path.symlink_to("gone")])
def test_a_rules_file_that_cannot_be_read_is_never_taken_for_the_defaults(spoil, tmp_path):
    (tmp_path / "data").mkdir()
    spoil(tmp_path / "data" / "rules.toml")
    settings = load_settings()

    with pytest.raises(UserError, match=r"rules\.toml"):
        _ = settings.rules
