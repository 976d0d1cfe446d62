"""Records of lost history. They are kept in both Redis and the data folder, in case one is lost."""

from collections.abc import Iterable
from typing import Self

import msgspec

from shared.bus.bus import Bus
from shared.events.health_records import Loss


class Losses(msgspec.Struct, frozen=True):
    """Both parts only grow, so any two copies can be merged."""

    found: dict[str, Loss] = {}
    acknowledged: frozenset[str] = frozenset()

    @property
    def open(self) -> list[Loss]:
        remaining = (loss for loss in self.found.values() if loss.id not in self.acknowledged)
        return sorted(remaining, key=lambda loss: loss.server_ms)

    def merged(self, other: Self) -> "Losses":
        return Losses(other.found | self.found, self.acknowledged | other.acknowledged)


async def read_losses(bus: Bus) -> Losses:
    key = bus.connection.prefix + "losses"
    stored, ids = await bus.connection.calls(("HVALS", key), ("SMEMBERS", f"{key}:acknowledged"))
    found = (msgspec.json.decode(each, type=Loss) for each in stored)
    return Losses({loss.id: loss for loss in found}, frozenset(each.decode() for each in ids))


async def store_losses(bus: Bus, losses: Losses, stored: Losses) -> None:
    """Write to Redis what `stored` lacks. Acknowledgements go first, to avoid a false alarm."""
    await _acknowledge(bus, losses.acknowledged - stored.acknowledged)
    for loss in losses.found.values():
        if loss.id not in stored.found:
            key = bus.connection.prefix + "losses"
            await bus.connection.call("HSETNX", key, loss.id, msgspec.json.encode(loss))


async def all_losses(bus: Bus) -> Losses:
    """Check for a new loss, then return all of them."""
    if bus.watermark:
        await bus.watermark.check()
    return await read_losses(bus)


async def open_losses(bus: Bus) -> list[Loss]:
    """The losses that nobody has acknowledged, oldest first."""
    return (await all_losses(bus)).open


async def acknowledge(bus: Bus) -> list[Loss]:
    """Acknowledge every open loss, which clears its alarm, and return them."""
    losses = await open_losses(bus)
    await _acknowledge(bus, (loss.id for loss in losses))
    await all_losses(bus)  # This saves the acknowledgements to the data folder.
    return losses


async def _acknowledge(bus: Bus, ids: Iterable[str]) -> None:
    if members := list(ids):
        await bus.connection.call("SADD", bus.connection.prefix + "losses:acknowledged", *members)
