import pytest

from services.projector.decide import COMMITTEE_LOG, DECISION_LOG, GATEKEEPER_LOG
from services.projector.worker import catch_up, project, run
from shared.core.errors import Outage
from shared.events.alerts import Override
from shared.events.whales import WhaleExpired
from tests.approvals.cards import STRANGER, TRADER, after, click, played, settled, shown
from tests.builders import NOW, a_regime, a_signal, admitted, recommended
from tests.processes import log_lines
from tests.projector.logs import contents, lines_of
from tests.support import QUICK, drained, eventually


def decisions_in(folder):
    return [line["nick_decision"] for line in log_lines(folder, "committee")]


def test_a_decision_is_audited_with_who_where_when_and_why():
    take = click(at=after(seconds=90), reason="Saw the flow")

    [line] = lines_of(DECISION_LOG, *played(recommended(action="PASS"), shown(at=NOW), take))

    snapshot, recheck = line.pop("state_snapshot"), line.pop("recheck")
    assert (snapshot["advisory_id"], recheck["status"]) == ("sig_SPY", "unchecked")
    assert line.pop("card")["expires_at"] == snapshot["expiration_timestamp"]
    assert line == {
        "choice": None,
        "order": None,
        "timestamp": "2026-03-10T15:01:30Z",
        "signal_id": "sig_SPY",
        "advisory_id": "sig_SPY",
        "ticker": "SPY",
        "direction": "BEARISH",
        "decision": "TAKE",
        "outcome": "APPROVED",
        "accepted": True,
        "refused_because": None,
        "user_id": "42",
        "user_name": "trader",
        "surface": "discord",
        "timestamp_request": "2026-03-10T15:00:00Z",
        "timestamp_received": "2026-03-10T15:01:30Z",
        "request_duration_ms": 90_000,
        "reason": "Saw the flow",
        "committee_action": "PASS",
        "overrode_committee": True,
        "revision": None,
        "strategy": "cta_scanner",
        "hold": "10d",
    }


def test_a_pass_is_audited_with_the_price_and_levels_that_were_passed_on():
    made = recommended()

    [line] = lines_of(DECISION_LOG, *played(made, shown(at=NOW), click("PASS")))

    assert line["state_snapshot"] is None
    assert line["card"]["price"] == made.context.quote.value == 100
    assert line["card"]["plan"]["stop"] == made.plan.stop


def test_refused_attempts_and_expiry_are_audited_too():
    late = played(recommended(), click(by=STRANGER), click("WATCHING"), click(at=after(hours=5)))
    twice = played(recommended(), click("PASS"), click("TAKE"))

    lines = lines_of(DECISION_LOG, *late, *twice)

    assert [(line["decision"], line["outcome"], line["refused_because"]) for line in lines] == [
        ("TAKE", "REFUSED", "not_allowed"),
        ("WATCHING", "PENDING", None),
        ("EXPIRED", "EXPIRED", None),
        ("TAKE", "EXPIRED", "expired"),
        ("PASS", "REJECTED", None),
        ("TAKE", "REFUSED", "decided"),
    ]


def test_a_whale_that_expired_and_an_override_each_have_a_gatekeeper_line():
    signal = a_signal(override=Override(by=TRADER, of="sig_0"))
    expired = WhaleExpired(at=NOW, signal=a_signal(), regime=a_regime(), cause="skip")

    whale, override = lines_of(GATEKEEPER_LOG, expired, admitted(signal))
    [card] = lines_of(COMMITTEE_LOG, recommended(signal))

    assert (whale["passed"], whale["reject_reason"]) == (False, "whale_expired")
    assert (override["passed"], override["filter_reached"]) == (True, "override")
    assert (card["override"], card["override_of"]) == (True, "sig_0")


async def test_the_committee_log_follows_each_decision_as_project_would(bus, start, tmp_path):
    live, other = tmp_path / "live", recommended(a_signal("QQQ"))
    story = played(recommended(), click("WATCHING"), click("TAKE"))
    await start(run(bus, live, QUICK))

    await bus.append(*story[:3], other)
    await eventually(lambda: decisions_in(live) == ["WATCHING", None])
    await bus.append(*story[3:], *settled(other, now=after(hours=4)), recommended(a_signal("IWM")))
    await eventually(lambda: decisions_in(live) == ["TAKE", "EXPIRED", None])
    await bus.append(recommended(at=after(days=1)))
    await drained(bus)

    assert decisions_in(live) == ["TAKE", "EXPIRED", None, None]
    await project(bus, tmp_path / "out")
    assert contents(tmp_path / "out") == contents(live)


async def test_a_crash_just_after_a_line_is_amended_corrupts_nothing(bus, tmp_path):
    live, story = tmp_path / "live", played(recommended(), click("WATCHING"))
    await bus.append(story[0])
    await project(bus, live)
    await bus.append(*story[1:], recommended(a_signal("QQQ")))

    (in_the_way := live / ".logs.json.draft").mkdir()  # So the checkpoint cannot be saved.
    with pytest.raises(Outage, match="directory"):
        await catch_up(bus, live)
    assert decisions_in(live)[0] == "WATCHING"
    in_the_way.rmdir()
    await catch_up(bus, live)

    assert decisions_in(live) == ["WATCHING", None]
    assert list(live.glob("*.bak")) == []
