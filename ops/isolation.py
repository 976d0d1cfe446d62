"""Keeps the benchmarks and the chaos run from using the settings of a real desk."""

import os
from pathlib import Path

_SETTINGS = (
    *("ANTHROPIC", "COMMITTEE", "DISCORD", "OPENAI", "RAILWAY", "REDIS", "SEC_", "TELEGRAM"),
    *("TRADIER", "WEBHOOK"),
)


def clear_settings(folder: Path) -> None:
    """Clear the shell's settings, and move to a folder that has no `.env`."""
    for name in [name for name in os.environ if name.startswith(_SETTINGS)]:
        del os.environ[name]
    os.chdir(folder)
