"""A command that only reads or decides starts quickly, because it loads no slow library."""

import os
import re
import subprocess
import sys

import pytest

SLOW = {"aiohttp", "discord", "jinja2", "matplotlib", "numpy", "QuantLib", "structlog", "yfinance"}
SLOW |= {"pydantic"}


@pytest.mark.parametrize("command", ["status", "decide sig_1 take", "regime"])
def test_a_quick_command_loads_no_slow_library(command, redis_url, namespace):
    env = os.environ | {"REDIS_URL": redis_url, "COMMITTEE_NAMESPACE": namespace}
    words = [sys.executable, "-X", "importtime", "-m", "services.cli", *command.split()]

    done = subprocess.run(words, env=env, capture_output=True, text=True, check=False)

    loaded = set(re.findall(r"^import time:.*\| +(\w+)$", done.stderr, re.MULTILINE))
    assert "redis" in loaded
    assert not loaded & SLOW


def test_a_workers_log_does_not_load_rich_and_leaves_it_for_the_terminal():
    program = (
        "import sys; from shared.core.log import load_without_rich, log; load_without_rich(); "
        "log.info('started'); assert 'rich' not in sys.modules; import rich.console"
    )

    subprocess.run([sys.executable, "-c", program], check=True)
