"""The names of the settings: one that is misspelt is never read, so nothing else notices it."""

import difflib
from collections.abc import Mapping

from services.cli.doctor_checks.finding import Finding, ok, warning
from shared.formats.text import one_line

_FAMILIES = {
    "COMMITTEE": "DATA_DIR RULES NAMESPACE LISTEN DESK_LISTEN DESK_TOKEN POLL_SECONDS POLL_HOURS "
    "CHANNEL_ID ALARM_CHANNEL_ID PING_URL MARKET_DATA POSITIONS_FILE CALENDAR_DIR PROMPTS_DIR LLM "
    "LLM_EFFORT POSITIONS_DIR DOMAIN",
    "DISCORD": "BOT_TOKEN ALLOWED_USER_IDS API_URL GATEWAY_URL",
    "TELEGRAM": "BOT_TOKEN CHAT_ID API_URL",
    "RAILWAY": "API_URL API_KEY",
    "ANTHROPIC": "API_KEY AUTH_TOKEN BASE_URL",
    "OPENAI": "API_KEY BASE_URL",
    "SEC": "USER_AGENT BASE_URL",
    "REDIS": "URL",
    "WEBHOOK": "SECRET",
}
NAMES = [f"{family}_{name}" for family, names in _FAMILIES.items() for name in names.split()]
_LIKENESS = 0.85  # DISCORD_TOKEN is like a setting, and another program's REDIS_HOST is not.


def of_names(variables: Mapping[str, str]) -> Finding:
    """A seat's own model is checked with the other settings."""
    slips = [
        f"{one_line(name)} (did you mean {meant[0]}?)"
        for name, value in variables.items()
        if value.strip() and name not in NAMES and not name.startswith("COMMITTEE_LLM_")
        if (meant := difflib.get_close_matches(name.upper(), NAMES, 1, _LIKENESS))
    ]
    if slips:
        text = f"Not a setting, so it is passed over: {', '.join(slips)}"
        return warning("settings", text, "Correct the name in .env or the environment")
    return ok("settings", "Every setting reads")
