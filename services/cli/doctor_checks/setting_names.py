"""Checks for misspelt setting names, which would otherwise be silently ignored."""

import difflib
from collections.abc import Mapping

from services.cli.doctor_checks.finding import Finding, ok, warning
from shared.formats.text import one_line

_BY_PREFIX = {
    "COMMITTEE": "DATA_DIR RULES NAMESPACE LISTEN DESK_LISTEN DESK_TOKEN POLL_SECONDS POLL_HOURS "
    "CHANNEL_ID ALARM_CHANNEL_ID PING_URL MARKET_DATA POSITIONS_FILE CALENDAR_DIR PROMPTS_DIR LLM "
    "LLM_EFFORT POSITIONS_DIR DOMAIN",
    "DISCORD": "BOT_TOKEN ALLOWED_USER_IDS API_URL GATEWAY_URL",
    "TELEGRAM": "BOT_TOKEN CHAT_ID API_URL",
    "RAILWAY": "API_URL API_KEY",
    "ANTHROPIC": "API_KEY AUTH_TOKEN BASE_URL",
    "OPENAI": "API_KEY BASE_URL",
    "TRADIER": "TOKEN API_URL",
    "SEC": "USER_AGENT BASE_URL",
    "REDIS": "URL",
    "WEBHOOK": "SECRET",
}
NAMES = [f"{prefix}_{name}" for prefix, names in _BY_PREFIX.items() for name in names.split()]
_SIMILARITY = 0.85  # Matches DISCORD_TOKEN, but not another program's REDIS_HOST.


def check_names(variables: Mapping[str, str]) -> Finding:
    """Skips COMMITTEE_LLM_<SEAT>, which is validated when the settings load."""
    typos = [
        f"{one_line(name)} (did you mean {similar[0]}?)"
        for name, value in variables.items()
        if value.strip() and name not in NAMES and not name.startswith("COMMITTEE_LLM_")
        if (similar := difflib.get_close_matches(name.upper(), NAMES, 1, _SIMILARITY))
    ]
    if typos:
        text = f"Not a setting, so it is ignored: {', '.join(typos)}"
        return warning("settings", text, "Correct the name in .env or the environment")
    return ok("settings", "Every setting is valid")
