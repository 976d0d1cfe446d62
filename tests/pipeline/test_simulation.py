"""The seeded simulation passes, replays exactly, and catches bugs planted in the product."""

import secrets
from dataclasses import replace

import pytest

from ops.simulation.run import scratch_server, simulate
from services.discord_publisher.bot import post_once
from shared.api.journal import entries
from shared.bus import Bus
from shared.store.projection import Projection

ALERTS, FAULT_RATE = 50, 0.2


@pytest.fixture(scope="module")
def run():
    with scratch_server() as server:
        yield lambda seed: simulate(server.url, seed, ALERTS, FAULT_RATE)


def test_seeds_pass_every_check_and_replay_exactly(run):
    results = [run(seed) for seed in (0, 3, 4)]  # The last two cross a daylight saving change.
    assert [each.violations for each in results] == [{}, {}, {}]
    for kind in (
        "card.posted",
        "decision.made",
        "journal.changed",
        "call.finished",
        "intent.dispatched",
    ):
        assert any(each.events[kind] for each in results), kind
    assert len({each.digest for each in results}) == 3
    assert run(0) == results[0]


def _commit_without(patch, group, part):
    commit = Bus.commit

    def unsafe(bus, outputs, **options):
        if options.get("steps") and options["steps"].group == group:
            del options[part]
        return commit(bus, outputs, **options)

    patch.setattr(Bus, "commit", unsafe)


def verdicts_are_not_marked_done(patch):
    _commit_without(patch, "gatekeeper", "steps")


def decisions_are_not_guarded(patch):
    _commit_without(patch, "approvals", "guards")


def a_retry_does_not_look_for_its_post(patch):
    async def find_nothing(*_):
        return None

    patch.setattr(post_once.DiscordPoster, "_deduplicate", find_nothing)
    patch.setattr(post_once, "_nonce", lambda _: secrets.token_hex(8))


def a_resent_fill_looks_new(patch):
    write = entries.write
    patch.setattr(entries, "new_id", lambda _: f"f{secrets.token_hex(5)}")
    patch.setattr(
        entries,
        "write",
        lambda bus, by, change: write(bus, replace(by, request_id=secrets.token_hex(8)), change),
    )


def no_model_call_is_refused(patch):
    patch.setattr("shared.llm.budget.refusal", lambda *_, **__: None)


def an_update_forgets_stored_rows(patch):
    execute = Projection.execute

    def forgetful(projection, sql, *values):
        return [] if sql.startswith("SELECT key, data") else execute(projection, sql, *values)

    patch.setattr(Projection, "execute", forgetful)


@pytest.mark.parametrize(
    ("plant", "checks"),
    [
        (verdicts_are_not_marked_done, {"each_signal_has_one_verdict"}),
        (decisions_are_not_guarded, {"each_card_is_decided_once"}),
        (
            a_retry_does_not_look_for_its_post,
            {"each_admission_has_one_correct_card", "each_notice_is_posted_once"},
        ),
        (a_resent_fill_looks_new, {"the_journal_equals_the_brokers_fills"}),
        (no_model_call_is_refused, {"daily_limits_hold"}),
        (an_update_forgets_stored_rows, {"rebuilt_tables_equal_live_ones"}),
    ],
)
def test_a_planted_bug_is_caught(run, monkeypatch, plant, checks):
    """Most show only under some faults, and any change to the product moves a seed's faults."""
    plant(monkeypatch)
    failed = set()
    for seed in range(20):
        failed |= run(seed).violations.keys()
        if checks <= failed:
            break
    assert checks <= failed
