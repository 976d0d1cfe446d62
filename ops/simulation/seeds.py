"""What a seed decides before its run: its load, its days, its settings and its processes."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from ops.chaos.load import Alert, alerts_for
from ops.chaos.plan import FREE_MODEL, JOB_MODEL, PAID_MODEL, USD_PER_MILLION_TOKENS, Plan
from shared.config.settings import Settings, settings_from
from shared.config.workers import WORKERS
from shared.trading.hours import NEW_YORK

SECONDS = 30 * 3600  # From 09:00 in New York, so every run crosses midnight.
MIDNIGHT = 15 * 3600
# An ordinary day, the eve of a holiday and of a new year, and of each daylight saving change.
_FIRST_DAYS = ((2026, 3, 10), (2026, 11, 25), (2026, 12, 31), (2026, 3, 7), (2026, 10, 31))
# Alerts, and the cap on cards over both days, for each 10,000 alerts of the average seed.
_FLOOD, _BUSY, _CARDS = (44_000, 80), (4_200, 150), (600, 320)
_LOADS = (_CARDS, _FLOOD, _CARDS, _BUSY, _CARDS)
# Of the cap. The rest are weak.
_SHARES = {"fit": 1.1, "ict": 0.1, "whale": 0.06, "repeat": 0.1, "old": 0.1, "malformed": 0.1}
_MIN_ALERTS, _MIN_CAP = 40, 10


@dataclass(frozen=True)
class Seed(Plan):
    cap: int = 0

    @classmethod
    def of(cls, seed: int, average_alerts: int) -> "Seed":
        alerts, cap = (each * average_alerts // 10_000 for each in _LOADS[seed % len(_LOADS)])
        return cls(max(_MIN_ALERTS, alerts), 0, SECONDS, seed, cap=max(_MIN_CAP, cap))

    @property
    def daily_cap(self) -> int:
        return self.cap

    @property
    def daily_calls(self) -> int:
        return self.cap

    @property
    def daily_usd(self) -> float:
        return self.cap / 100

    @property
    def intent_rounds(self) -> int:
        return 1

    @property
    def has_model(self) -> bool:
        return self.seed % 3 == 0

    @property
    def start(self) -> datetime:
        return datetime(*_FIRST_DAYS[(self.seed + self.seed // 5) % 5], 9, tzinfo=NEW_YORK)

    @property
    def ends_at(self) -> float:
        """After two weeks, when the signals are graded. A flood ends before its first grading."""
        return 32 * 3600 if self.alerts > 20 * self.cap else 14 * 24 * 3600

    def bursts(self) -> list[tuple[float, list[Alert]]]:
        """Alerts come in the first session, just before midnight, and on the second day.

        Most of a flood comes then, since grading rejections is slow and tests little.
        """
        rng, alerts = self.rng("bursts"), alerts_for(self, _SHARES)
        times = [3600, MIDNIGHT - rng.uniform(0, 2), rng.uniform(24 * 3600, SECONDS)]
        bursts = [(at, []) for at in times]
        tickers: dict[str, str] = {}  # A fill's symbol must be short.
        for number, alert in enumerate(alerts):
            if alert.kind == "weak":
                ticker = f"W{number}"
            else:
                ticker = tickers.setdefault(alert.ticker, f"T{len(tickers)}")
            # The higher score passes in a bearish regime too.
            body = alert.body.replace(alert.ticker, ticker, 1).replace('"score": 75', '"score": 90')
            alert = alert._replace(ticker=ticker, body=body)
            is_flood = alert.kind == "weak" and rng.random() > 3 * self.cap / len(alerts)
            bursts[-1 if is_flood else number * len(times) // len(alerts)][1].append(alert)
        return bursts

    def processes(self) -> list[list[str]]:
        """Every worker. Which ones share a process, and which has a replica, varies."""
        rng, names = self.rng("processes"), [*WORKERS]
        rng.shuffle(names)
        return [names[n % 5 :: 5] for n in range(5 + rng.randint(0, 1))]

    def write_rules(self, folder: Path) -> None:
        price = USD_PER_MILLION_TOKENS
        (folder / "market").mkdir()
        (folder / "rules.toml").write_text(f"""
            gates.daily_cap = {self.daily_cap}
            gates.day_timezone = "{NEW_YORK.key}"
            archive.after_days = {35 if self.seed % 2 else 0}
            backup.keep = 0
            research.rounds = 1
            [llm]
            daily_calls = {self.daily_calls}
            daily_usd = {self.daily_usd}
            prices.{PAID_MODEL} = {{ input = {price}, output = {price} }}
            prices.{FREE_MODEL} = {{ input = 0, output = 0 }}
            prices.{JOB_MODEL} = {{ input = 0, output = 0 }}
        """)


def load_settings(folder: Path, *, has_model: bool) -> Settings:
    """Without a model, the rules make the cards. Jobs always have one."""
    seats = {"COMMITTEE_LLM": f"openai:{FREE_MODEL}", "COMMITTEE_LLM_PIVOT": f"openai:{PAID_MODEL}"}
    return settings_from(
        {
            "COMMITTEE_DATA_DIR": str(folder),
            "COMMITTEE_MARKET_DATA": str(folder / "market"),
            "COMMITTEE_LLM_RESEARCH": f"openai:{JOB_MODEL}",
            "COMMITTEE_LLM_EARNINGS": f"openai:{JOB_MODEL}",
            "COMMITTEE_CHANNEL_ID": "1",
            "SEC_USER_AGENT": "Desk desk@example.com",
        }
        | (seats if has_model else {})
        | dict.fromkeys(
            ("OPENAI_API_KEY", "DISCORD_BOT_TOKEN", "WEBHOOK_SECRET", "COMMITTEE_DESK_TOKEN"),
            "never-sent-to-anything",
        )
    )
