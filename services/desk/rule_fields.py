"""The fields of the rules editor: each one's label and unit, and how its text is read."""

import re
from collections.abc import Mapping
from typing import Literal, NamedTuple

from shared.formats.numbers import read_number, show_number
from shared.portfolio.limits import DEFAULT_LOSSES_IN_A_ROW

MAX_FIELD_CHARS = 30_000  # Room for a strategy's 1,000 tickers.


class Field(NamedTuple):
    key: str
    label: str
    unit: str = ""
    hint: str = ""
    kind: Literal["number", "limit", "text", "words", "list", "lines", "choice"] = "number"
    choices: Mapping[str, object] = {}  # The value of each option. The first is the default.
    blank: str = "Not set"  # What it means to leave it empty.

    def show(self, value: object) -> str:
        """The value as it is typed."""
        if self.kind == "choice":
            return next((text for text, each in self.choices.items() if each == value), self.blank)
        if isinstance(value, tuple):
            return ("\n" if self.kind == "lines" else ", ").join(value)
        if isinstance(value, int | float):
            return f"{value:,.2f}".removesuffix(".00") if self.unit == "$" else show_number(value)
        return str(value or "")

    def describe(self, value: object) -> str:
        """The value with its unit: `$25,000`, `1% of the account`."""
        if not (text := self.show(value)) or not isinstance(value, int | float):
            return text or self.blank
        if self.unit == "$":
            return f"${text}"
        return f"{text}{'' if self.unit.startswith('%') else ' '}{self.unit}".strip()

    def read(self, text: str) -> object:
        """The value for the rules file, or None if blank. Raises ValueError with the cause."""
        if len(text) > MAX_FIELD_CHARS:
            raise ValueError(f"must be at most {MAX_FIELD_CHARS:,} characters")
        if not (text := text.strip()):
            return None
        match self.kind:
            case "choice" if text not in self.choices:
                raise ValueError("must be one of the choices")
            case "choice":
                return list(value) if isinstance(value := self.choices[text], tuple) else value
            case "text":
                return text.lower().replace(" ", "")
            case "words" | "list" | "lines":
                separator = {"words": r"[\s,;]+", "list": "[,;]", "lines": "\n"}[self.kind]
                return [each.strip() for each in re.split(separator, text) if each.strip()] or None
            case "limit" if text.lower() == "off":
                return "off"
        return self._read_number(text)

    def _read_number(self, text: str) -> float:
        digits = text.removesuffix("%") if self.unit.startswith("%") else text
        try:
            # 25,000 dollars is thousands, but 1,500 percent may be one and a half.
            number = read_number(digits, decimal="." if self.unit == "$" else None)
        except ValueError:
            number = None
        if number is None:
            example = "25,000" if self.unit == "$" else "2"
            raise ValueError(
                f"must be a number such as {example}{', or off' * (self.kind == 'limit')}"
            )
        return int(number) if number == int(number) else number


class Group(NamedTuple):
    title: str
    table: str
    fields: tuple[Field, ...]
    note: str = ""


def _choice(key: str, label: str, choices: Mapping[str, object]) -> Field:
    return Field(key, label, kind="choice", choices=choices, blank=next(iter(choices)))


_OF_ACCOUNT = "% of the account"
_RISK = Field("risk_per_trade_pct", "Risk on one trade", _OF_ACCOUNT, "The most that it may lose.")
_CONTRACTS = Field("max_contracts", "Largest order", "contracts")
_SCORE = Field("min_score", "Lowest score", "out of 100")
_CAP = Field("daily_cap", "Most alerts admitted", "a day")
_AS_DESK = "As for the desk"

DESK_GROUPS = (
    Group(
        "Account and size",
        "risk",
        (
            Field("account_size", "Account size", "$", "Without it, cards give no size."),
            _RISK,
            Field(
                "max_position_pct", "Largest position", _OF_ACCOUNT, "The most that it may cost."
            ),
            _CONTRACTS,
        ),
    ),
    Group(
        "Loss limits",
        "risk",
        (
            Field("max_daily_loss_pct", "Loss in a day", _OF_ACCOUNT, kind="limit"),
            Field("max_weekly_loss_pct", "Loss in a week", _OF_ACCOUNT, kind="limit"),
            Field("max_open_risk_pct", "Risk in open trades", _OF_ACCOUNT, kind="limit"),
            Field(
                "max_losses_in_a_row",
                "Losses in a row",
                "trades",
                kind="limit",
                blank=str(DEFAULT_LOSSES_IN_A_ROW),
            ),
        ),
        "Past a limit, the committee does not say TAKE. Type off to turn one off.",
    ),
    Group(
        "Which alerts get a card",
        "gates",
        (
            _SCORE._replace(hint="For alerts that carry a score."),
            Field("max_age_minutes", "Oldest alert", "minutes"),
            _CAP,
        ),
    ),
)

STRATEGY_GROUPS = (
    Group(
        "How its alerts are recognised",
        "strategies",
        (
            Field("names", "Other names", "", "Separated by commas.", "list", blank="None"),
            Field(
                "message",
                "Sentence patterns",
                hint="For a fixed sentence, one a line: {direction} {ticker} at {price}",
                kind="lines",
                blank="None",
            ),
        ),
    ),
    Group(
        "Which alerts get a card",
        "strategies",
        (
            Field("tickers", "Tickers", "", "Such as SPY, QQQ.", "words", blank="Any"),
            Field(
                "timeframes", "Chart timeframes", "", "Such as 5m, 1h, 1d.", "words", blank="Any"
            ),
            _choice(
                "sides",
                "Sides",
                {"Long and short": None, "Long only": ("long",), "Short only": ("short",)},
            ),
            Field("hours", "Hours, in New York", "", "Such as 09:45-15:30.", "list", blank="Any"),
            _SCORE._replace(hint="If set, an alert with no score is rejected.", blank=_AS_DESK),
            _CAP._replace(hint="The desk's cap also applies.", blank="No cap"),
            _choice(
                "against_bias",
                "Against the market's bias",
                {
                    "As for its type of alert": None,
                    "Always allowed": True,
                    "Needs a high score": False,
                },
            ),
        ),
    ),
    Group(
        "Its trades",
        "strategies",
        (
            Field(
                "hold",
                "Time held",
                "",
                "Trading time: 90m, 2h, 3d or 6w.",
                "text",
                blank="Ten bars",
            ),
            _choice("style", "Style", {"Follows the trend": None, "Mean reversion": "reversion"}),
            _RISK._replace(blank=_AS_DESK),
            _CONTRACTS._replace(blank=_AS_DESK),
            Field("min_days", "Nearest expiry", "days away", blank=_AS_DESK),
            Field("max_days", "Furthest expiry", "days away", blank=_AS_DESK),
        ),
    ),
)
