"""Settings, from the environment and from `.env` in the current folder."""

import os
import re
import secrets
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import platformdirs

from shared.config.environment import (
    Variables,
    invalid_setting,
    read_path,
    read_seconds,
    read_url,
    with_dotenv,
)
from shared.config.external_services import (
    DiscordSettings,
    SecSettings,
    TelegramSettings,
    TradierSettings,
    UpstreamSettings,
    discord_settings,
    sec_settings,
    telegram_settings,
    upstream_settings,
)
from shared.config.llm import CARD_SEATS, LlmSettings, llm_settings, no_model
from shared.config.market_sources import NAMED_SOURCES, MarketSetting
from shared.config.rules import Rules
from shared.config.rules_file import load_rules
from shared.config.rules_source import RulesSource
from shared.core.errors import UserError
from shared.core.files import create_atomically, make_data_dir, read_text


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def connect_address(self) -> "Address":
        """Where this machine reaches a server that listens here."""
        return Address({"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host), self.port)

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Settings:
    data_dir: Path
    redis_url: str | None = field(repr=False)
    namespace: str
    rules_source: RulesSource
    listen: Address
    given_webhook_secret: str | None = field(repr=False)
    desk_listen: Address
    given_desk_token: str | None = field(repr=False)
    upstream: UpstreamSettings | None
    poll_seconds: float
    discord: DiscordSettings | None
    market_data: MarketSetting
    positions_file: Path
    calendar_dir: Path
    llm: LlmSettings | None
    prompts_dir: Path
    telegram: TelegramSettings | None = None
    ping_url: str | None = field(default=None, repr=False)
    sec: SecSettings | None = None
    anonymous_prompts: bool = False  # A backtest sets it: models see no ticker, date or price.
    faults: Mapping[str, str] = field(default_factory=dict)  # The error, by invalid setting.

    @property
    def rules(self) -> Rules:
        """The rules in force. They change while a worker runs, so read them at each use."""
        return self.rules_source.current()

    def with_rules(self, rules: Rules) -> Self:
        """A copy with these rules, which does not follow this process's."""
        source = replace(self.rules_source, from_file=rules, recorded=None, listeners=[])
        return replace(self, rules_source=source)

    def checked(self, *, may_use_record: bool = False) -> Self:
        """Raise the first invalid setting's error now, so that a worker cannot fail later.

        With `may_use_record` a broken rules file passes, as the desk may have the last good rules.
        """
        for name, error in self.faults.items():
            if name != "rules" or not (may_use_record or self.rules_source.recorded):
                raise UserError(error)
        return self

    def for_workers(self, *, read_prices: bool) -> Self:
        """Only workers that read live prices need the Tradier token. The others use Yahoo."""
        if not isinstance(market := self.checked(may_use_record=True).market_data, TradierSettings):
            return self
        if not read_prices:
            return replace(self, market_data="yahoo")
        market.required_token()
        return self

    def with_defaults(self) -> Self:
        """Defaults in place of invalid settings, for a diagnosis that also reports `faults`.

        `redis_url` and `namespace` get no default, which would point at another desk.
        """
        defaults = {name: read({}) for name, read in _readers(self.data_dir).items()}
        defaults["market_data"] = "off"
        invalid = (self.faults.keys() & defaults.keys()) - {"redis_url", "namespace"}
        settings = replace(self, **{name: defaults[name] for name in invalid})
        has_no_rules = "rules" in self.faults and not self.rules_source.recorded
        return settings.with_rules(Rules()) if has_no_rules else settings

    @property
    def card_llm(self) -> LlmSettings | None:
        """The models of the committee's seats, without long jobs. None if no seat has one."""
        return self.llm.of(CARD_SEATS) if self.llm else None

    def missing_model_hint(self, seat: str) -> str | None:
        """How to give that seat a model, if it has none."""
        return None if self.llm and seat in self.llm.models else no_model(seat)

    def webhook_secret(self) -> str:
        """`WEBHOOK_SECRET`, or else one that is generated once and stored in the data folder."""
        return self.given_webhook_secret or _stored_secret(self.data_dir / "webhook-secret")

    def desk_token(self) -> str:
        """`COMMITTEE_DESK_TOKEN`, or else one that is generated once and stored."""
        return self.given_desk_token or _stored_secret(self.data_dir / "desk-token")


class _PartlyInvalid(Settings):
    """Reading an invalid setting raises its error, so only what needs that setting fails."""

    def __getattribute__(self, name: str) -> Any:
        if isinstance(value := super().__getattribute__(name), UserError):
            raise UserError(str(value))
        return value


def load_settings() -> Settings:
    """The settings of this process. An invalid one raises UserError when it is used."""
    return read_settings(os.environ)


def read_settings(environment: Mapping[str, str]) -> Settings:
    """The settings in that environment and `.env`."""
    return _read(with_dotenv(environment))


def settings_from(environment: Mapping[str, str]) -> Settings:
    """The settings in that environment alone, all validated immediately."""
    return _read(Variables(environment)).checked()


def _read(env: Variables) -> Settings:
    data_dir = read_path(env, "COMMITTEE_DATA_DIR", platformdirs.user_data_path("committee"))
    values: dict[str, Any] = {}
    faults: dict[str, str] = {}
    for name, read in _readers(data_dir).items():
        try:
            values[name] = read(env)
        except (UserError, OSError) as error:
            values[name], faults[name] = UserError(str(error)), str(error)
    source = values["rules_source"] = _rules_source(env, data_dir)
    if isinstance(source.from_file, str):
        faults["rules"] = source.from_file
    if unreported := [line.error for line in env.bad_lines if line.error not in faults.values()]:
        faults[".env"] = "; ".join(unreported)
    return (_PartlyInvalid if faults else Settings)(data_dir=data_dir, faults=faults, **values)


def _readers(data_dir: Path) -> dict[str, Callable[[Mapping[str, str]], Any]]:
    """How each field of Settings is read, other than the data folder and the rules."""
    return {
        "redis_url": lambda env: read_url(env, "REDIS_URL", "redis", "rediss", "unix"),
        "namespace": _namespace,
        "listen": lambda env: _address(env, "COMMITTEE_LISTEN", "127.0.0.1:8080"),
        "given_webhook_secret": lambda env: env.get("WEBHOOK_SECRET"),
        "desk_listen": lambda env: _address(env, "COMMITTEE_DESK_LISTEN", "127.0.0.1:8081"),
        "given_desk_token": lambda env: env.get("COMMITTEE_DESK_TOKEN"),
        "upstream": upstream_settings,
        "poll_seconds": lambda env: read_seconds(env, "COMMITTEE_POLL_SECONDS", 60),
        "discord": discord_settings,
        "market_data": _market_data,
        "positions_file": lambda env: read_path(
            env, "COMMITTEE_POSITIONS_FILE", data_dir / "SESSION-STATE.md"
        ),
        "calendar_dir": lambda env: read_path(env, "COMMITTEE_CALENDAR_DIR", data_dir / "calendar"),
        "llm": llm_settings,
        "prompts_dir": lambda env: read_path(env, "COMMITTEE_PROMPTS_DIR", data_dir / "prompts"),
        "telegram": telegram_settings,
        # As written, since a slash at its end may matter.
        "ping_url": lambda env: (
            read_url(env, "COMMITTEE_PING_URL", "http", "https") and env["COMMITTEE_PING_URL"]
        ),
        "sec": sec_settings,
    }


def rules_path(env: Mapping[str, str], data_dir: Path) -> Path | None:
    """The rules file, or None if the defaults apply. The setting may name its folder."""
    path = read_path(env, "COMMITTEE_RULES", data_dir / "rules.toml")
    if "COMMITTEE_RULES" in env and path.is_dir():
        return path / "rules.toml"
    is_given = "COMMITTEE_RULES" in env or path.is_symlink() or path.exists()
    return path if is_given else None


def _rules_source(env: Mapping[str, str], data_dir: Path) -> RulesSource:
    source = RulesSource(data_dir / "rules.toml", "COMMITTEE_RULES" in env, Rules())
    try:
        if path := rules_path(env, data_dir):
            source.path = path
            source.from_file = load_rules(path)
    except (UserError, OSError) as error:
        source.from_file = str(error)
    return source


def _namespace(env: Mapping[str, str]) -> str:
    namespace = env.get("COMMITTEE_NAMESPACE", "committee")
    if not re.fullmatch(r"[\w.-]{1,64}", namespace, re.ASCII):
        raise invalid_setting(
            env, "COMMITTEE_NAMESPACE", "up to 64 letters, digits, dots and dashes"
        )
    return namespace


def _stored_secret(path: Path) -> str:
    if not path.exists():
        make_data_dir(path.parent)
        with suppress(FileExistsError):  # Another process created it first.
            create_atomically(path, f"{secrets.token_hex(20)}\n".encode())
    if secret := read_text(path, 4096).strip():
        return secret
    raise UserError(f"{path} is empty: delete it, and a new secret will be made")


def _market_data(env: Mapping[str, str]) -> MarketSetting:
    if (name := env.get("COMMITTEE_MARKET_DATA", "yahoo").lower()) in NAMED_SOURCES:
        read = NAMED_SOURCES[name].read_settings
        return read(env) if read else name
    folder = read_path(env, "COMMITTEE_MARKET_DATA", Path())
    if not folder.is_dir():
        expected = f"{', '.join(NAMED_SOURCES)}, or a folder that exists"
        raise invalid_setting(env, "COMMITTEE_MARKET_DATA", expected)
    return folder


def _address(env: Mapping[str, str], name: str, default: str) -> Address:
    found = re.fullmatch(r"(?:\[([\w:]+)\]:|([\w.-]*):)?([0-9]{1,5})", env.get(name, default))
    if not found or int(found[3]) > 65535:
        raise invalid_setting(env, name, f"a host and port such as {default}")
    return Address(found[1] or found[2] or "127.0.0.1", int(found[3]))
