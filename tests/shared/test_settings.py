import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from shared.config.settings import Address, load_settings
from shared.core.errors import UserError

DOTENV = "# Mine\nCOMMITTEE_LISTEN = 0.0.0.0:9000  # public\nexport WEBHOOK_SECRET='a$b#c'\n"


def test_nothing_needs_setting(make_settings, tmp_path):
    settings = make_settings(REDIS_URL="", DISCORD_BOT_TOKEN=" ")

    assert (settings.redis_url, settings.discord, settings.upstream) == (None, None, None)
    assert settings.listen == Address("127.0.0.1", 8080)
    assert settings.positions_file == tmp_path / "data" / "SESSION-STATE.md"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_dotenv_reads_alike_however_it_was_saved(encoding, newline):
    Path(".env").write_bytes(DOTENV.replace("\n", newline).encode(encoding))

    settings = load_settings()

    assert (settings.listen, settings.webhook_secret()) == (Address("0.0.0.0", 9000), "a$b#c")


def test_the_environment_wins_over_dotenv(monkeypatch):
    Path(".env").write_text(DOTENV)
    monkeypatch.setenv("COMMITTEE_LISTEN", "[::1]:7000")

    assert str(load_settings().listen) == "[::1]:7000"


@pytest.mark.parametrize(
    "line", ["WEBHOOK_SECRET hunter2", "WEBHOOK_SECRET: hunter2", "hunter2", "A=“hunter2”"]
)
def test_a_bad_dotenv_line_is_named_and_never_quoted(line):
    Path(".env").write_text(f"A=1\n\n{line}\n")

    with pytest.raises(UserError, match=r"\.env line 3") as refusal:
        load_settings().checked()

    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COMMITTEE_LISTEN", "localhost:99999"),
        ("COMMITTEE_POLL_SECONDS", "nan"),
        ("COMMITTEE_POLL_HOURS", "sometimes"),
        ("COMMITTEE_NAMESPACE", "two words"),
        ("COMMITTEE_MARKET_DATA", "yahooo"),
        ("COMMITTEE_CHANNEL_ID", "#alerts"),
        ("DISCORD_BOT_TOKEN", "hunter2"),
        ("REDIS_URL", "localhost:6379"),
        ("REDIS_URL", "redis://:hunter2@localhost:port"),
        ("RAILWAY_API_URL", "example.invalid"),
    ],
)
def test_a_wrong_setting_is_refused_by_name(make_settings, name, value):
    with pytest.raises(UserError, match=name) as refusal:
        make_settings(**{name: value})

    assert "hunter2" not in str(refusal.value)


def test_settings_keep_their_secrets_out_of_a_repr(make_settings):
    settings = make_settings(
        WEBHOOK_SECRET="hunter2",
        REDIS_URL="redis://:hunter2@127.0.0.1",
        RAILWAY_API_URL="http://127.0.0.1",
        RAILWAY_API_KEY="hunter2",
        DISCORD_BOT_TOKEN="hunter2",
        COMMITTEE_CHANNEL_ID=1,
    )

    assert "hunter2" not in repr(settings)


def test_one_private_secret_is_made_however_many_ask_at_once(make_settings):
    settings = make_settings()

    with ThreadPoolExecutor(8) as pool:
        [secret] = set(pool.map(lambda _: settings.webhook_secret(), range(8)))

    assert len(secret) >= 32
    assert stat.S_IMODE(settings.data_dir.stat().st_mode) == 0o700
    assert stat.S_IMODE((settings.data_dir / "webhook-secret").stat().st_mode) == 0o600
