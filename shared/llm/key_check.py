"""Check an API key with a free request."""

from urllib.parse import quote

import aiohttp

from shared.config.llm import ProviderSettings, is_hosted_by
from shared.llm.results import from_error

_ANTHROPIC_VERSION = "2026-10-21"  # The SDK's own, which would take seconds to import.
_STATUS_OF = {"bad_key": 401, "no_credit": 402}
_ERROR_BYTES = 4000


async def look_up_model(provider: ProviderSettings, model: str) -> int:
    """Request a model's details, authenticating as the SDK does, and return the HTTP status.

    A bad key is reported as 401 and no credit as 402, even if the provider sent 400 or 429.
    """
    base, name = provider.base_url.rstrip("/"), quote(model, safe=":")
    headers = {"Authorization": f"Bearer {provider.key}"}
    if provider.name == "anthropic":
        url = f"{base}/v1/models/{name}"
        headers["anthropic-version"] = _ANTHROPIC_VERSION
    elif is_hosted_by(base, "openrouter.ai"):
        url = f"{base}/key"  # Its model list is public, so it does not test the key.
    else:
        url = f"{base}/models/{name}"
    async with (
        aiohttp.ClientSession(trust_env=True) as session,  # The SDKs use a proxy if one is set.
        session.get(url, headers=headers, allow_redirects=False) as reply,
    ):
        if reply.status not in (400, 429):
            return reply.status
        body = (await reply.content.read(_ERROR_BYTES)).decode(errors="replace")
    outcome = from_error(provider, reply.status, body, {}, images=False).outcome
    return _STATUS_OF.get(outcome, reply.status)
