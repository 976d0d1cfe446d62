"""A command that only reads or decides starts quickly, because it loads no slow library."""

import os
import re
import subprocess
import sys

import pytest

SLOW = {"aiohttp", "discord", "jinja2", "matplotlib", "numpy", "QuantLib", "structlog", "yfinance"}


@pytest.mark.parametrize("command", ["status", "decide sig_1 take", "regime"])
def test_a_quick_command_loads_no_slow_library(command, redis_url, namespace):
    env = os.environ | {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    words = [sys.executable, "-X", "importtime", "-m", "services.cli", *command.split()]

    done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)

    loaded = set(re.findall(r"^import time:.*\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "redis" in loaded
    assert not loaded & SLOW
