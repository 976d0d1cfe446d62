"""A batch known to be new goes straight to its handler; any other is checked for done entries."""

from dataclasses import replace

from shared.bus import Worker
from shared.bus.consumer import Consumer
from shared.bus.retries import BatchRunner
from tests.bus.toys import Ping, Pong, answer, echo, ping, pong
from tests.fakes.redis_proxy import DROP_REPLY, is_commit
from tests.support import QUICK, drained, rewind, stored


class Replica:
    def __init__(self, bus, lease=60):
        self.handled = []
        self.consumer = Consumer(bus, "echo", ["pings"], lease)
        self.runner = BatchRunner(bus, echo(self._handle), self.consumer, QUICK)

    async def read(self):
        await self.consumer.join()
        [batch] = await self.consumer.read(1, 0)
        return batch

    async def _handle(self, step):
        self.handled.append(step.event.name)
        return await answer(step)


async def test_a_new_batch_needs_nothing_but_its_commit(proxy, proxied_bus):
    replica, scripts = Replica(proxied_bus), []
    await proxied_bus.append(ping("a"), ping("b"))

    async def record(command):
        if command[0] == b"EVALSHA":
            scripts.append(command)

    proxy.intercept = record
    for _ in "ab":
        await replica.runner.run_with_retries(await replica.read())

    assert [is_commit(script) for script in scripts] == [True, True]
    assert await stored(proxied_bus, Pong) == [pong("a"), pong("b")]


async def test_a_step_is_not_run_again_when_only_its_commits_reply_was_lost(proxy, proxied_bus):
    replica, faults = Replica(proxied_bus), [DROP_REPLY]
    await proxied_bus.append(ping("a"))

    async def lose_one_reply(command):
        return faults.pop() if faults and is_commit(command) else None

    proxy.intercept = lose_one_reply
    await replica.runner.run_with_retries(await replica.read())

    assert (faults, replica.handled) == ([], ["a"])


async def test_a_worker_that_stalled_past_its_lease_does_not_run_what_another_has_done(real_bus):
    stalled, other = Replica(real_bus, lease=0), Replica(real_bus, lease=0)
    await real_bus.append(ping("a"))
    batch = await stalled.read()
    await other.runner.run_with_retries(await other.consumer.claim("pings", batch.ids))

    await stalled.runner.run_with_retries(batch)

    assert (stalled.handled, other.handled) == ([], ["a"])


async def test_a_replayed_entry_that_a_replica_finishes_while_it_waits_is_not_run(real_bus, start):
    holder, handled = Replica(real_bus), []
    await real_bus.append(ping("held"))
    held = await holder.read()
    await real_bus.append(pong("first"))
    await rewind(real_bus)

    async def handle(step):
        handled.append(step.event)
        if step.event == pong("first"):
            await holder.runner.run_with_retries(held)
        return []

    await start(real_bus, Worker("echo", (Pong, Ping), handle), replace(QUICK, lease=60))
    await drained(real_bus)

    assert handled == [pong("first"), pong("held")]
