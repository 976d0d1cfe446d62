"""Decide whether a model runs on the trader's own hardware, and so is free.

A private address is not enough: a gateway on loopback may proxy a paid model.
"""

import ipaddress
import re
from urllib.parse import urlsplit

from shared.config.llm import ProviderSettings

_PRIVATE_DOMAINS = (".localhost", ".local", ".internal", ".lan", ".home.arpa", ".ts.net")
_OLLAMA_PORT = 11434
# Families with no public weights, after any `vendor/` or `vendor.`; and Ollama's cloud models.
_HOSTED_ONLY = re.compile(
    r"(\A|[/.])(claude|(chat)?gpt-[3-9]|o[1-9]\b|gemini|grok|deepseek-(chat|reasoner))"
    r"|\Aopenrouter/|[:-]cloud\Z",
    re.IGNORECASE,
)
_LOCAL_FILE = re.compile(r"gguf|\A[\w.-]+:(latest|e?[0-9.x]+[bm]\b)", re.IGNORECASE)


def is_local(provider: ProviderSettings, model: str) -> bool:
    url = urlsplit(provider.base_url)
    if not _is_private(url.hostname or "") or is_hosted_only(model):
        return False
    # A real key suggests a gateway, but OPENAI_API_KEY is often set for other programs.
    return not provider.has_real_key or url.port == _OLLAMA_PORT or bool(_LOCAL_FILE.search(model))


def is_hosted_only(model: str) -> bool:
    return bool(_HOSTED_ONLY.search(model))


def _is_private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_DOMAINS)
