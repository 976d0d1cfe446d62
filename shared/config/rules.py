"""The trader's rules: every threshold that a gate, a card or a size depends on."""

from typing import Annotated

import msgspec
from msgspec import Meta

Score = Annotated[float, Meta(ge=0, le=100)]
Percent = Annotated[float, Meta(gt=0, le=100)]
Minutes = Annotated[float, Meta(gt=0, le=366 * 24 * 60)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
TradingHours = Annotated[float, Meta(ge=0, le=2000)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
TimeOfDay = Annotated[
    str,
    Meta(
        pattern=r"\A(([01]?[0-9]|2[0-3]):[0-5][0-9]|off)\Z",
        description='a 24-hour time in quotes, such as "06:00", or "off"',
    ),
]
Folder = Annotated[
    str,
    Meta(pattern=r"\A[^\x00-\x1f]{1,1000}\Z", description='a folder in quotes, such as "/mnt/usb"'),
]


class GateRules(msgspec.Struct, frozen=True):
    min_score: Score = 60
    min_confidence: Annotated[float, Meta(ge=0, le=1)] = 0.70
    max_age_minutes: Minutes = 30
    daily_cap: Count = 20
    counter_bias_score: Score = 80
    day_timezone: str = "UTC"
    market_hours_only: bool = False


class WhaleRules(msgspec.Struct, frozen=True):
    reply_minutes: Minutes = 30


class CardRules(msgspec.Struct, frozen=True):
    expire_minutes: Minutes = 240
    remind_minutes: Minutes = 120


class RiskRules(msgspec.Struct, frozen=True):
    account_size: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    risk_per_trade_pct: Percent = 1.0
    max_position_pct: Percent = 5.0
    max_contracts: Count = 3


class ModelPrice(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens."""

    input: Dollars
    output: Dollars

    def of(self, input_tokens: int, output_tokens: int) -> float:
        return round((input_tokens * self.input + output_tokens * self.output) / 1e6, 9)


_PRICE = 'dollars for a million tokens, with the name in quotes: "M" = { input = 1.5, output = 6 }'


class LlmRules(msgspec.Struct, frozen=True):
    daily_calls: Count = 200
    daily_usd: Dollars = 5.0
    jobs_daily_calls: Count = 300  # For all long jobs together. The two above are for cards.
    jobs_daily_usd: Dollars = 10.0
    deadline_seconds: Seconds = 60  # For the whole evaluation of one signal.
    prices: dict[str, Annotated[ModelPrice, Meta(description=_PRICE)]] = {}

    def price_of(self, model: str) -> ModelPrice | None:
        """The price of `provider:model`, which may be listed with or without its provider."""
        return self.prices.get(model) or self.prices.get(model.partition(":")[2])


class BriefingRules(msgspec.Struct, frozen=True):
    time: TimeOfDay = "06:00"
    timezone: str = "America/New_York"


class AssistantRules(msgspec.Struct, frozen=True):
    work_minutes: Minutes = 5


class ResearchRules(msgspec.Struct, frozen=True):
    rounds: Annotated[int, Meta(ge=1, le=5)] = 2
    max_calls: Count = 80  # For one run, as are the dollars.
    max_usd: Dollars = 3.0
    call_seconds: Seconds = 180
    max_minutes: Minutes = 30


class EarningsRules(msgspec.Struct, frozen=True):
    quarters: Annotated[int, Meta(ge=1, le=40)] = 12
    tickers: Annotated[tuple[str, ...], Meta(max_length=100)] = ()  # Watched besides those held.
    poll_minutes: Minutes = 5
    attribute_after_days: Annotated[float, Meta(ge=0, le=366)] = 35
    max_calls: Count = 60  # For one run, as are the dollars.
    max_usd: Dollars = 3.0
    call_seconds: Seconds = 180


class ArchiveRules(msgspec.Struct, frozen=True):
    after_days: Annotated[float, Meta(ge=0, le=36_500)] = 35


class BackupRules(msgspec.Struct, frozen=True):
    keep: Annotated[int, Meta(ge=0, le=366)] = 7  # Daily backups. 0 turns them off.
    folder: Folder = "backups"  # A relative one is in the data folder.


class WatchdogRules(msgspec.Struct, frozen=True):
    quiet_hours: TradingHours = 19.5  # Three sessions.
    sources: dict[str, TradingHours] = {}  # A source's own hours; 0 stops watching it.
    max_backlog: Annotated[int, Meta(ge=1, le=1_000_000)] = 100
    min_free_mb: Annotated[float, Meta(ge=0, le=1e9)] = 500
    ignore: tuple[str, ...] = ()  # Keys of problems, such as worker:desk.


class Rules(msgspec.Struct, frozen=True):
    gates: GateRules = GateRules()
    whale: WhaleRules = WhaleRules()
    cards: CardRules = CardRules()
    risk: RiskRules = RiskRules()
    llm: LlmRules = LlmRules()
    briefing: BriefingRules = BriefingRules()
    assistant: AssistantRules = AssistantRules()
    research: ResearchRules = ResearchRules()
    earnings: EarningsRules = EarningsRules()
    archive: ArchiveRules = ArchiveRules()
    backup: BackupRules = BackupRules()
    watchdog: WatchdogRules = WatchdogRules()
