"""Makes low-priority work wait until the other workers of its process are idle."""

import asyncio
import math

_MAX_DELAYS = 20  # A longer busy period holds nothing back, so low-priority work never starves.


class BusyPeriod:
    """The latest run of normal-priority steps that had no gap as long as the delay."""

    def __init__(self) -> None:
        self._ends = self._latest_end = -math.inf

    def extend(self, delay: float) -> None:
        now = asyncio.get_running_loop().time()
        if now >= self._ends:
            self._latest_end = now + _MAX_DELAYS * delay
        self._ends = now + delay

    async def wait(self) -> None:
        """Only for the current period: a blocked loop may start the next before this wakes."""
        now, latest_end = asyncio.get_running_loop().time, self._latest_end
        reached = now()  # A timer may fire a little early, and must not then be set again.
        while (ends := min(self._ends, latest_end)) > reached:
            await asyncio.sleep(ends - now())
            reached = ends
