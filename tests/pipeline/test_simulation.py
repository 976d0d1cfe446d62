"""The seeded simulation passes, replays exactly, and catches bugs planted in the product."""

import os
import secrets
import subprocess
import sys
from dataclasses import replace

import pytest

from ops.simulation.run import scratch_server, simulate
from services.discord_publisher.bot import post_once
from shared.api.journal import entries
from shared.bus import Bus
from shared.config.workers import WORKERS
from shared.events.decisions import CardDue
from shared.store.projection import Projection
from tests.processes import ROOT

ALERTS, FAULT_RATE = 50, 0.04


@pytest.fixture(scope="module")
def socket():
    with scratch_server() as server:
        yield server.socket


def test_a_seed_replays_exactly_in_a_new_process():
    command = f"-m ops.simulation --first 0 --seeds 1 --alerts {ALERTS} --rate {FAULT_RATE}"
    env = os.environ | {"PYTHONHASHSEED": "0"}  # Or the command starts itself again to set it.
    options = {"cwd": ROOT, "env": env, "stdout": subprocess.PIPE}
    runs = [subprocess.Popen([sys.executable, *command.split()], **options) for _ in range(2)]
    first, second = [run.communicate()[0].decode().partition(". So far")[0] for run in runs]
    assert first.startswith("seed 0 ok, history ")
    assert first == second


def test_seeds_pass_every_check_and_every_worker_stores_events(socket):
    """The watchdog does so only if a fault lasts long enough, which may take a second seed."""
    missing = {*WORKERS, "decision.made", "journal.changed", "call.finished", "signal.graded"}
    for seed in (4, 0, 2, 10, 12):  # The first crosses a daylight saving change.
        result = simulate(socket, seed, ALERTS, FAULT_RATE)
        assert result.violations == {}
        assert result.takeovers
        if not (missing := missing - {*result.work, *result.events}):
            break
    assert not missing


def verdicts_are_stored_before_they_are_marked_done(patch):
    commit = Bus.commit

    async def in_two_steps(bus, outputs, **options):
        if outputs and options.get("steps") and options["steps"].group == "gatekeeper":
            for each in outputs:
                await commit(bus, [each])
            return await commit(bus, (), steps=options["steps"])
        return await commit(bus, outputs, **options)

    patch.setattr(Bus, "commit", in_two_steps)


def decisions_are_not_guarded(patch):
    commit = Bus.commit

    def unguarded(bus, outputs, **options):
        if options.get("steps") and options["steps"].group == "approvals":
            del options["guards"]
        return commit(bus, outputs, **options)

    patch.setattr(Bus, "commit", unguarded)


def cards_set_no_timer(patch):
    commit = Bus.commit

    def without_timers(bus, outputs, **options):
        kept = [each for each in outputs if not isinstance(getattr(each, "event", 0), CardDue)]
        return commit(bus, kept, **options)

    patch.setattr(Bus, "commit", without_timers)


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
    ("faulty", "bugs"),
    [
        (
            ("gatekeeper", "desk"),
            {
                "each_signal_has_one_verdict": verdicts_are_stored_before_they_are_marked_done,
                "the_journal_equals_the_brokers_fills": a_resent_fill_looks_new,
                "no_card_stays_open": cards_set_no_timer,
                "daily_limits_hold": no_model_call_is_refused,
                "rebuilt_tables_equal_live_ones": an_update_forgets_stored_rows,
            },
        ),
        (
            ("discord-publisher",),
            {
                "each_card_is_decided_once": decisions_are_not_guarded,
                "each_admission_has_one_correct_card": a_retry_does_not_look_for_its_post,
                "each_notice_is_posted_once": a_retry_does_not_look_for_its_post,
            },
        ),
    ],
)
def test_each_check_catches_a_planted_bug(socket, monkeypatch, faulty, bugs):
    """Most show only under some faults, and any change to the product moves a seed's faults."""
    for plant in dict.fromkeys(bugs.values()):
        plant(monkeypatch)
    missed = set(bugs)
    for seed in (0, 9, 12, 15, 24, 27, 30, 39):  # These have cards and a model.
        if not (missed := missed - simulate(socket, seed, ALERTS, 0.15, faulty).violations.keys()):
            break
    assert not missed
