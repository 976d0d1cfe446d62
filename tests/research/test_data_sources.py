"""Whole runs with company data on loopback, and with a model that is too slow."""

import re
from datetime import date

import pytest

from services.cli.wiring import Wiring
from shared.events.jobs import JobRequested
from shared.market import open_market
from tests.builders import NOW
from tests.fakes.edgar import fake_edgar
from tests.fakes.models import HANG
from tests.fakes.yahoo import fake_yahoo
from tests.fakes.yahoo_news import story
from tests.research import test_panel
from tests.research.replies import a_synthesis, an_opinion
from tests.support import QUICK

desk = test_panel.desk

CLAIM = "Revenue was $35,082 million in the quarter."


@pytest.fixture
async def company(desk):
    """Lists ACME with both services, and gives the variables that point at them."""
    async with fake_edgar() as sec:
        with fake_yahoo(desk.bus.clock) as yahoo:
            info = {"currency": "USD", "financialCurrency": "USD", "forwardPE": 31.24}
            revenue = {"quarterlyTotalRevenue": {"2025-12-31": 35_082e6}}
            yahoo.add(
                "ACME",
                info=info,
                statements=revenue,
                news=[story("Acme wins a contract", NOW, ["ACME"])],
            )
            for right in "call", "put":
                yahoo.add_option("ACME", date(2026, 3, 27), right, 100, bid=3.9, ask=4.1)
            sec.add("ACME").files(
                "10-Q", "2026-02-05", Revenues={"2025-10-01/2025-12-31": 35_082e6}
            )
            yield {"COMMITTEE_MARKET_DATA": "yahoo", **sec.env}


async def test_the_panel_has_company_data_the_earnings_date_the_move_and_the_position(
    desk, company, make_settings, start
):
    desk.script["fundamental"] = an_opinion(CLAIM, cites="$35.08")
    desk.script["verifier"] = {"facts": ["$35.08"], "verdict": "verified"}
    settings = make_settings(COMMITTEE_LLM="openai:small", **desk.server.env, **company)
    (desk.data / "calendar").mkdir()
    (desk.data / "calendar" / "events.json").write_text(
        '{"ticker_events": [{"date": "2026-03-25", "event": "ACME Earnings", "type": "earnings"}]}'
    )
    desk.script["allocator"] = an_opinion(
        "The shares are exposed.", "All 731 shares could fall.", cites="Position in"
    )
    desk.script["allocator"]["findings"][1]["facts"] = ["next reports"]

    def synthesis(asked):
        ids = re.findall(r"(F\d+) \((?:systems|allocator)", asked.user)
        return a_synthesis(conflicts=[{"topic": "The gap", "kind": "factual", "findings": ids}])

    desk.script["synthesis"] = synthesis
    settings.positions_file.write_text(
        "## Active Positions\n| Ticker | Type | Qty | Avg Cost |\n|---|---|---|---|\n"
        "| ACME | stock | 731 | 90 |\n| SECRET | stock | 5 | 10 |\n"
    )
    arguments = {"question": "Is ACME worth holding through earnings?"}
    await desk.bus.commit([JobRequested(at=NOW, job_id="j", kind="research", arguments=arguments)])

    await start(
        Wiring(desk.bus, settings, open_market("yahoo", desk.bus.clock)).run("research", QUICK)
    )

    report = await desk.report()
    first = report.key_findings[0]
    assert (first.check, "$35.08 billion" in first.evidence[0].text) == ("verified", True)
    assert any("SEC EDGAR" in each.user for each in desk.asked("verifier"))
    for seat in test_panel.SEATS:
        prompt = desk.asked(seat)[0].user
        assert "ACME next reports earnings on Mar 25, 2026." in prompt
        assert "a move of ±8.00 (8.0%) by Mar 27, 2026" in prompt
        assert "<data>Acme wins a contract</data>" in prompt
        assert ("long 731 shares at 90.00" in prompt) == (seat == "allocator")
    assert "allocator" in [each.source for each in report.conflicts[0].positions]
    for prompt in desk.asked("synthesis")[0].user, desk.asked("systems")[1].user:
        assert ("exposed" in prompt, "731" in prompt) == (True, False)
    assert not any("SECRET" in each.user for each in desk.asked())
    assert any("ACME statements, Yahoo" in source for source in report.sources)
    assert "forward: 31.2x" in desk.asked("fundamental")[0].user
    assert "Close on 2026-03-09: 100.00" in desk.asked("technical")[0].user
    assert "$35.08" not in desk.asked("systems")[0].user


async def test_a_run_that_is_out_of_time_with_no_answer_fails(desk):
    desk.script |= dict.fromkeys(desk.script, HANG)

    await desk.begin(rules="max_minutes = 0.01")

    assert "max_minutes" in (await desk.finished_job()).failure
