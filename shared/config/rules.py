"""The trader's rules: every threshold that a gate, a card or a size depends on."""

import re
from datetime import date, datetime
from functools import cached_property
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import msgspec
from msgspec import Meta

from shared.config.weights import WeightRules

Score = Annotated[float, Meta(ge=0, le=100)]
Confidence = Annotated[float, Meta(ge=0, le=1)]
AccountSize = Annotated[float, Meta(gt=0, le=1e12)]
Percent = Annotated[float, Meta(gt=0, le=100)]
Minutes = Annotated[float, Meta(gt=0, le=366 * 24 * 60)]
Count = Annotated[int, Meta(ge=0, le=1_000_000)]
TradingHours = Annotated[float, Meta(ge=0, le=2000)]
Dollars = Annotated[float, Meta(ge=0, le=1e6)]
Seconds = Annotated[float, Meta(gt=0, le=3600)]
_SEPARATORS = re.compile(r"[\s_-]+")
_CLOCK = "([01]?[0-9]|2[0-3]):[0-5][0-9]"
TimeOfDay = Annotated[
    str,
    Meta(
        pattern=rf"\A({_CLOCK}|off)\Z",
        description='a 24-hour time in quotes, such as "06:00", or "off"',
    ),
]
Folder = Annotated[
    str,
    Meta(pattern=r"\A[^\x00-\x1f]{1,1000}\Z", description='a folder in quotes, such as "/mnt/usb"'),
]

LossLimit = Annotated[
    Annotated[float, Meta(gt=0, le=1000)] | Literal["off"],
    Meta(description='a percentage over 0 and up to 1,000, or "off"'),
]
StreakLimit = Annotated[
    Annotated[int, Meta(ge=1, le=1000)] | Literal["off"] | None,
    Meta(description='a whole number from 1 to 1,000, or "off"'),
]


class GateRules(msgspec.Struct, frozen=True):
    min_score: Score = 60
    min_confidence: Confidence = 0.70
    max_age_minutes: Minutes = 30
    daily_cap: Count = 20
    counter_bias_score: Score = 80
    day_timezone: str = "UTC"
    market_hours_only: bool = False

    def day_of(self, at: datetime) -> date:
        """The day that a time counts against, for the daily caps and for duplicates."""
        return at.astimezone(ZoneInfo(self.day_timezone)).date()


class WhaleRules(msgspec.Struct, frozen=True):
    reply_minutes: Minutes = 30


class CardRules(msgspec.Struct, frozen=True):
    expire_minutes: Minutes = 240
    remind_minutes: Minutes = 120


class RiskRules(msgspec.Struct, frozen=True):
    account_size: AccountSize | None = None
    risk_per_trade_pct: Percent = 1.0
    max_position_pct: Percent = 5.0
    max_contracts: Count = 3
    # The loss limits are the whole desk's, so a strategy cannot override them.
    max_daily_loss_pct: LossLimit = 3.0
    max_weekly_loss_pct: LossLimit = 6.0
    max_open_risk_pct: LossLimit = 15.0
    max_losses_in_a_row: StreakLimit = None  # If None, it is on when there is an account size.


Days = Annotated[int, Meta(ge=0, le=1100)]
Delta = Annotated[float, Meta(gt=0, le=1)]
Fee = Annotated[float, Meta(ge=0, le=100)]
RatePct = Annotated[float, Meta(ge=-5, le=25)]
OptionKind = Literal["long", "debit_spread", "credit_spread"]


class OptionRules(msgspec.Struct, frozen=True):
    min_days: Days = 0  # To expiry. An option must also outlast the hold.
    max_days: Days | None = None  # If None, it follows from the hold.
    min_delta: Delta = 0.30  # Of the leg that is bought, or of a credit spread's sold leg.
    max_delta: Delta = 0.80
    kinds: tuple[OptionKind, ...] = ("long", "debit_spread", "credit_spread")
    fee_usd: Fee = 0.65  # For one contract of one leg, to open or to close.
    rate_pct: RatePct = 4.0


def _text(pattern: str, description: str) -> Meta:
    return Meta(pattern=rf"\A({pattern})\Z", description=description)


Name = Annotated[str, _text(r"(?=.*\S)[^\x00-\x1f]{1,60}", "a name of 1 to 60 characters")]
Timeframe = Annotated[
    str, _text("[1-9][0-9]{0,3}(s|m|h|d|w|mo)", 'a timeframe such as "5m", "4h", "1d" or "1w"')
]
Hold = Annotated[
    str, _text("[1-9][0-9]{0,3}[mhdw]", 'a time in quotes, such as "90m", "2h", "3d" or "6w"')
]
_HOUR_OF_24 = f"(?![1-7]:){_CLOCK}"  # A trader's 3:30 is in the afternoon, so it is not 03:30.
Hours = Annotated[
    str,
    _text(
        f"{_HOUR_OF_24} ?- ?{_HOUR_OF_24}",
        'New York times in quotes, on the 24-hour clock, such as "09:45-15:30"',
    ),
]
Ticker = Annotated[str, _text("[A-Za-z0-9][A-Za-z0-9.!_-]{0,23}", 'a ticker such as "SPY"')]


_MESSAGE = "a pattern in quotes, or a list of them"


class StrategyRules(msgspec.Struct, frozen=True, omit_defaults=True, cache_hash=True):
    """One `[strategies.NAME]`. A key that is None is left to the desk's rules."""

    # How it is recognised, besides by its own name.
    names: Annotated[tuple[Name, ...], Meta(max_length=20)] = ()
    timeframes: Annotated[tuple[Timeframe, ...], Meta(max_length=20)] = ()
    message: Annotated[str | tuple[str, ...], Meta(description=_MESSAGE)] = ()
    # The trade.
    hold: Hold | None = None
    style: Literal["trend", "reversion"] | None = None
    # Its gates.
    tickers: Annotated[tuple[Ticker, ...], Meta(max_length=1000)] = ()
    sides: tuple[Literal["long", "short"], ...] = ()
    hours: Annotated[tuple[Hours, ...], Meta(max_length=20)] = ()
    daily_cap: Count | None = None  # In addition to the desk's.
    against_bias: bool | None = None
    pre_qualified: bool | None = None  # Vetted by its own script, so the desk asks for no score.
    needs_score: bool | None = None  # If None, it needs one when it sets its own minimum.
    scored_by: Literal["score", "confidence"] | None = None
    needs_screenshot: bool | None = None
    duplicates_by_timeframe: bool | None = None
    # Instead of the same keys in [gates].
    min_score: Score | None = None
    min_confidence: Confidence | None = None
    counter_bias_score: Score | None = None
    max_age_minutes: Minutes | None = None
    market_hours_only: bool | None = None
    # Instead of the same keys in [risk].
    account_size: AccountSize | None = None
    risk_per_trade_pct: Percent | None = None
    max_position_pct: Percent | None = None
    max_contracts: Count | None = None
    # Instead of the same keys in [options].
    min_days: Days | None = None
    max_days: Days | None = None
    min_delta: Delta | None = None
    max_delta: Delta | None = None
    kinds: tuple[OptionKind, ...] = ()
    fee_usd: Fee | None = None
    rate_pct: RatePct | None = None
    weights: WeightRules | None = None  # Instead of the same keys in [weights].
    # Its card.
    label: Name | None = None  # What the evidence calls a pre-qualified alert.
    expire_minutes: Minutes | None = None
    expire_candles: Annotated[float, Meta(gt=0, le=100)] | None = None

    @property
    def has_only_weights(self) -> bool:
        """Such an entry declares no strategy, so its alerts are gated and graded as without it."""
        return self.weights is not None and self == StrategyRules(weights=self.weights)

    @property
    def messages(self) -> tuple[str, ...]:
        return (self.message,) if isinstance(self.message, str) else self.message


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


class MonitorRules(msgspec.Struct, frozen=True):
    """When to send a notice about an open trade. 0 turns one off. Days are trading days."""

    gain_pct: Annotated[float, Meta(ge=0, le=100)] = 50  # Of the maximum gain, where there is one.
    expiry_days: Annotated[int, Meta(ge=0, le=250)] = 3
    event_days: Annotated[int, Meta(ge=0, le=20)] = 2  # Before earnings or an ex-dividend date.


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


class Rules(msgspec.Struct, frozen=True, dict=True):
    gates: GateRules = GateRules()
    whale: WhaleRules = WhaleRules()
    cards: CardRules = CardRules()
    risk: RiskRules = RiskRules()
    options: OptionRules = OptionRules()
    weights: WeightRules = WeightRules()
    strategies: dict[str, StrategyRules] = {}  # Without the built-in entries.
    monitor: MonitorRules = MonitorRules()
    llm: LlmRules = LlmRules()
    briefing: BriefingRules = BriefingRules()
    assistant: AssistantRules = AssistantRules()
    research: ResearchRules = ResearchRules()
    earnings: EarningsRules = EarningsRules()
    archive: ArchiveRules = ArchiveRules()
    backup: BackupRules = BackupRules()
    watchdog: WatchdogRules = WatchdogRules()

    @cached_property
    def strategies_by_name(self) -> dict[str, list[str]]:
        """An index from each folded name to the strategies that have it, or list it in `names`."""
        index: dict[str, list[str]] = {}
        for name, entry in self.strategies.items():
            for folded in set(map(fold_name, (name, *entry.names))):
                index.setdefault(folded, []).append(name)
        return index


def fold_name(name: str) -> str:
    """The form in which names are compared: `Dip Buyer` and `dip-buyer` are both `dip_buyer`."""
    return _SEPARATORS.sub("_", name.strip().casefold())
