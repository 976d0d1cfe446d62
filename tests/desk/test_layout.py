"""Every page is readable on the narrowest phone, and accessible by axe-core's rules."""

from pathlib import Path

import pytest
from axe_playwright_python.async_playwright import Axe

from tests.desk import full_desk

pytestmark = pytest.mark.long

LAYOUT_FAULTS = Path(__file__).with_name("layout_faults.js").read_text()
OPEN_EVERYTHING = """document.querySelectorAll("details:not(.trail details)")
    .forEach((each) => { each.open = true; })"""
TABS = ["/", "/trades", "/history", "/research", "/scorecard", "/status", "/setup"]
SIGNALS = [f"/signals/sig_{ticker}" for ticker in ("SPY", "MSFT", "KO", "GOOGL")]
RESEARCH = [f"/research/{name}" for name in ("done", "failed", "running", "earnings/ACME")]


@pytest.fixture
def history():
    return full_desk.history()


@pytest.fixture
async def paths(post, real_bus):
    return [*TABS, *SIGNALS, *RESEARCH, await full_desk.record_trades(post, real_bus)]


async def axe_faults(page):
    found = (await Axe().run(page)).response["violations"]
    return [f"{rule['id']}: {node['html'][:120]}" for rule in found for node in rule["nodes"]]
