"""Whole runs with company data on loopback, and with a model that is too slow."""

import pytest

from services.research import worker
from shared.events.jobs import JobRequested
from shared.market import open_market
from tests.builders import NOW
from tests.fakes.edgar import fake_edgar
from tests.fakes.models import HANG
from tests.fakes.yahoo import fake_yahoo
from tests.research import test_panel
from tests.research.replies import an_opinion
from tests.support import QUICK

desk = test_panel.desk

FILED = "Revenue, quarter to 2025-12-31: $35.08 billion ($35,082,000,000)"
CLAIM = "Revenue was $35,082 million in the quarter."


@pytest.fixture
async def company(desk):
    """Lists ACME with both services, and gives the variables that point at them."""
    async with fake_edgar() as sec:
        with fake_yahoo(desk.bus.clock) as yahoo:
            info = {"currency": "USD", "financialCurrency": "USD", "forwardPE": 31.24}
            revenue = {"quarterlyTotalRevenue": {"2025-12-31": 35_082e6}}
            yahoo.add("ACME", info=info, statements=revenue)
            sec.add("ACME").files(
                "10-Q", "2026-02-05", Revenues={"2025-10-01/2025-12-31": 35_082e6}
            )
            yield {"COMMITTEE_MARKET_DATA": "yahoo", **sec.env}


async def test_the_panel_reads_yahoo_and_is_checked_against_the_filing(
    desk, company, make_settings, start
):
    desk.script["fundamental"] = an_opinion(CLAIM)
    desk.script["verifier"] = {"quotations": [FILED], "verdict": "verified"}
    settings = make_settings(COMMITTEE_LLM="openai:small", **desk.server.env, **company)
    arguments = {"question": "Is ACME worth holding?"}
    await desk.bus.commit([JobRequested(at=NOW, job_id="j", kind="research", arguments=arguments)])

    await start(worker.run(desk.bus, settings, open_market("yahoo", desk.bus.clock), QUICK))

    report = await desk.report()
    first = report.key_findings[0]
    assert (first.text, first.check) == (CLAIM, "verified")
    assert "SEC EDGAR" in first.basis
    assert any("ACME statements, Yahoo" in source for source in report.sources)
    assert "forward: 31.2x" in desk.asked("fundamental")[0].user
    assert "Close on 2026-03-09: 100.00" in desk.asked("technical")[0].user
    assert "$35.08" not in desk.asked("systems")[0].user


async def test_a_run_that_is_out_of_time_ends_with_what_it_has(desk):
    desk.script |= dict.fromkeys(desk.script, HANG)

    report = await desk.research(rules="max_minutes = 0.01")

    assert (report.key_findings, report.confidence) == ((), "low")
    assert "max_minutes" in report.stopped_because
    assert report.panel
    assert all(any(seat in gap for gap in report.gaps) for seat in report.panel)
