"""Which model is in each seat, and how its provider is reached."""

import hashlib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal, cast, get_args
from urllib.parse import urlsplit

from shared.config.environment import read_url
from shared.core.errors import UserError
from shared.formats.text import one_line

Effort = Literal["none", "low", "medium", "high", "xhigh", "max"]

CARD_SEATS = ("TORO", "URSA", "RISK", "PIVOT", "SCREENSHOT")
JOB_SEATS = ("RESEARCH", "EARNINGS")
SEATS = (*CARD_SEATS, *JOB_SEATS)

_SETTING = "COMMITTEE_LLM"
HOW_TO_ADD = (
    f"Set {_SETTING} to anthropic:MODEL or openai:MODEL, with ANTHROPIC_API_KEY or "
    "OPENAI_API_KEY, and restart"
)
_ASK_DOCTOR = '"committee doctor" says how to add one'
_EFFORT = f"{_SETTING}_EFFORT"
_HOSTED = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}
_KEYS = {"anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "openai": ("OPENAI_API_KEY",)}
_NO_KEY = "none"  # The SDKs insist on a key, which a local server ignores.
# What people type for such a server: "ollama", "EMPTY", "lm-studio", "sk-no-key-required".
_PLACEHOLDER_KEY = re.compile(
    r"(?!sk-).{1,11}|.*(no|not)[-_](key|needed|required).*", re.IGNORECASE
)


@dataclass(frozen=True)
class ProviderSettings:
    name: str
    base_url: str = field(repr=False)
    key: str | None = field(repr=False)  # None if it needs one and has none.

    @property
    def key_variable(self) -> str:
        return _KEYS[self.name][0]

    @property
    def has_real_key(self) -> bool:
        return self.key is not None and not _PLACEHOLDER_KEY.fullmatch(self.key)

    @property
    def account(self) -> str:
        """A name that changes with the key, and is too short to reveal it."""
        digest = hashlib.sha256(f"{self.base_url} {self.key}".encode(errors="replace"))
        return f"{self.name}/{digest.hexdigest()[:4]}"


@dataclass(frozen=True)
class LlmSettings:
    models: Mapping[str, str]  # `provider:model`, for each seat that has one.
    providers: Mapping[str, ProviderSettings]  # Only those that a seat uses.
    efforts: Mapping[str, Effort] = field(default_factory=dict)  # For the seats where it is set.

    def of(self, seats: Collection[str]) -> "LlmSettings | None":
        """The part that those seats use, or None if none of them has a model."""
        models = {seat: model for seat, model in self.models.items() if seat in seats}
        providers = {name: self.providers[name] for name in _providers_of(models)}
        return LlmSettings(models, providers, self.efforts) if models else None


def llm_settings(env: Mapping[str, str]) -> LlmSettings | None:
    """None if no seat has a model."""
    known = {_EFFORT, *(f"{prefix}_{seat}" for prefix in (_SETTING, _EFFORT) for seat in SEATS)}
    for name in env:
        if name.startswith(f"{_SETTING}_") and name not in known:
            raise UserError(f"{one_line(name)} names no seat: they are {', '.join(SEATS)}")
    default_model = _model(env, _SETTING, None)
    chosen = {seat: _model(env, f"{_SETTING}_{seat}", default_model) for seat in SEATS}
    models = {seat: model for seat, model in chosen.items() if model}
    providers = {name: _provider(env, name) for name in _providers_of(models)}
    default_effort = _effort(env, _EFFORT)
    efforts = {
        seat: effort
        for seat in SEATS
        if (effort := _effort(env, f"{_EFFORT}_{seat}") or default_effort)
    }
    return LlmSettings(models, providers, efforts) if models else None


def no_model(seat: str) -> str:
    """The error message for a job that needs a model when none is set."""
    return f"No model is set for {seat.lower()}. {_ASK_DOCTOR}"


def with_setting_names(message: str) -> str:
    """For a terminal, whose reader can change the settings."""
    return message.replace(_ASK_DOCTOR, HOW_TO_ADD)


def is_hosted_by(url: str, *domains: str) -> bool:
    return f".{urlsplit(url).hostname}".endswith(tuple(f".{domain}" for domain in domains))


def _providers_of(models: Mapping[str, str]) -> list[str]:
    return sorted({model.partition(":")[0] for model in models.values()})


def _model(env: Mapping[str, str], name: str, default: str | None) -> str | None:
    if name not in env:
        return default
    if env[name].lower() in ("rules", "off"):
        return None
    provider, _, model = (part.strip() for part in env[name].partition(":"))
    if provider.lower() not in _HOSTED or not re.fullmatch(r"[!-~]{1,200}", model):
        raise UserError(  # Not echoed: the value may be a pasted key.
            f"{name} must be anthropic:MODEL, openai:MODEL or rules. "
            "For Ollama, OpenRouter and the like, use openai:MODEL and set OPENAI_BASE_URL"
        )
    return f"{provider.lower()}:{model}"


def _effort(env: Mapping[str, str], name: str) -> Effort | None:
    if name not in env:
        return None
    if (effort := env[name].lower()) not in get_args(Effort):
        raise UserError(f"{name} must be one of {', '.join(get_args(Effort))}")
    return cast(Effort, effort)


def _provider(env: Mapping[str, str], name: str) -> ProviderSettings:
    url = read_url(env, f"{name.upper()}_BASE_URL", "http", "https") or _HOSTED[name]
    for variable in _KEYS[name]:
        if key := env.get(variable):
            if not re.fullmatch(r"[!-~]{1,4096}", key):
                raise UserError(f"{variable} holds a space or an odd character: copy it again")
            return ProviderSettings(name, url, key)
    return ProviderSettings(name, url, None if url == _HOSTED[name] else _NO_KEY)
