"""The size of a run, and the rules that make it reach every limit."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime

# Two models, so that one run reaches both budgets: after the dollar cap, the free one continues.
PAID_MODEL, FREE_MODEL = "paid", "free"
JOB_MODEL = "jobs"
USD_PER_MILLION_TOKENS = 10
_MIDDAY_ZONE = f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"  # So the day cannot end.


@dataclass(frozen=True)
class Plan:
    alerts: int
    faults: int  # Kills and stalls of workers. Half as many other faults come on top.
    seconds: float
    seed: int
    fenced: bool = True

    def rng(self, purpose: str) -> random.Random:
        """A generator for each purpose, so that one's timing does not change another's draws."""
        return random.Random(f"{self.seed}/{purpose}")

    @property
    def daily_cap(self) -> int:
        return max(20, self.alerts // 25)

    @property
    def daily_calls(self) -> int:
        return self.daily_cap * 5 // 2

    @property
    def daily_usd(self) -> float:
        return self.daily_cap / 50

    @property
    def budgets_to_reach(self) -> int:
        """With few calls, the faults' timing decides whether they run out before the dollars."""
        return 2 if self.daily_calls >= 500 else 1

    @property
    def reply_seconds(self) -> float:
        return min(30, self.seconds * 0.6)

    @property
    def intent_rounds(self) -> int:
        return max(2, round(self.seconds / 15))

    def rules(self, min_score: int = 60) -> str:
        price = USD_PER_MILLION_TOKENS
        return f"""
            gates.daily_cap = {self.daily_cap}
            gates.day_timezone = "{_MIDDAY_ZONE}"
            gates.min_score = {min_score}
            research.rounds = 1
            whale.reply_minutes = {self.reply_seconds / 60}
            briefing.time = "off"
            [llm]
            daily_calls = {self.daily_calls}
            daily_usd = {self.daily_usd}
            jobs_daily_calls = {100 * self.intent_rounds}
            deadline_seconds = 6
            prices.{PAID_MODEL} = {{ input = {price}, output = {price} }}
            prices.{FREE_MODEL} = {{ input = 0, output = 0 }}
            prices.{JOB_MODEL} = {{ input = 0, output = 0 }}
        """
