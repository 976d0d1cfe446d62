"""What `features` times. In a request, CARD is an unused open card, TICKER an unused ticker, PAST a
signal on record, TRADE a trade, FOLDER the data folder and UNIQUE a new name."""

from typing import NamedTuple

TARGETS_MS = {"CLI": 300, "desk": 100, "Discord": 300, "MCP": 300}


class Use(NamedTuple):
    feature: str
    interface: str
    request: str  # A command, a path or a tool, then any arguments as JSON.
    bulk_ms: int | None = None  # The target of a job, which is run once.
    before: str = ""  # A request to the web desk that is sent first, and not timed.

    @property
    def target_ms(self) -> int:
        return self.bulk_ms or TARGETS_MS[self.interface]


_FILL = '"symbol": "AMD", "quantity": "10", "price": "12"'
_ORDER = '"order_id": "UNIQUE", "legs": [{"symbol": "AMD", "quantity": 10, "price": 12}]'
_PASS, _HALT, _RESUME = (
    '/api/signals/CARD/decision {"decision": "pass"}',
    '/api/halt {"reason": "CPI"}',
    "/api/resume {}",
)

# Those that add cards and fills come after those that list them.
USES = [
    Use("Open cards", "desk", "/"),
    Use("Open cards", "MCP", "cards"),
    Use("Open cards", "Discord", "token"),
    Use("A signal", "CLI", "trail PAST"),
    Use("A signal", "desk", "/signals/PAST"),
    Use("A signal", "Discord", 'trail {"id": "PAST"}'),
    Use("A signal", "MCP", 'trail {"signal_id": "PAST"}'),
    Use("History", "desk", "/history"),
    Use("History", "desk", "/history?status=taken"),
    Use("History", "MCP", "signals"),
    Use("Search", "desk", "/history?q=t99+below"),
    Use("Search", "desk", "/history?q=below+threshold+score+bearish"),
    Use("Search", "MCP", 'signals {"text": "below bearish", "days": 3650}'),
    Use("Scorecard, after a change", "CLI", "scorecard", before=_PASS),
    Use("Scorecard, after a change", "desk", "/scorecard", before=_PASS),
    Use("Scorecard, after a change", "MCP", "scorecard", before=_PASS),
    Use("Scorecard", "CLI", "scorecard"),
    Use("Scorecard", "desk", "/scorecard"),
    Use("Scorecard", "desk", "/scorecard?days=30"),
    Use("Scorecard", "MCP", "scorecard"),
    Use("Trades", "CLI", "trades"),
    Use("Trades", "desk", "/trades"),
    Use("Trades", "desk", "/trades/TRADE"),
    Use("Trades", "Discord", "trades"),
    Use("Trades", "MCP", 'trades {"state": "all"}'),
    Use("Fills", "CLI", "journal list"),
    Use("Fills", "MCP", "fills"),
    Use("Book", "CLI", "book"),
    Use("Book", "desk", "/api/book"),
    Use("Book", "Discord", "positions"),
    Use("Book", "MCP", "book"),
    Use("Status", "CLI", "status"),
    Use("Status", "desk", "/status"),
    Use("Status", "desk", "/metrics"),
    Use("Status", "Discord", "status"),
    Use("Regime", "CLI", "regime"),
    Use("Quote; news", "MCP", 'quote {"ticker": "TICKER"}'),
    Use("Quote; news", "MCP", 'news {"ticker": "TICKER"}'),
    Use("Option chain", "CLI", "chain SPY"),
    Use("Option chain", "MCP", 'option_chain {"ticker": "SPY"}'),
    Use("Choose options", "CLI", "options SPY long"),
    Use("Choose options", "MCP", 'options {"ticker": "SPY", "side": "long"}'),
    Use("Chart", "desk", "/signals/PAST/chart"),
    Use("Chart", "desk", "/trades/TRADE/chart"),
    Use("Set-up", "CLI", "check-alert FOLDER/alerts.jsonl"),
    Use("Set-up", "desk", "/setup"),
    Use("Set-up", "desk", "/setup/rules"),
    Use("Research", "desk", "/research"),
    Use("Briefing", "CLI", "brief"),
    Use("Briefing", "MCP", 'desk {"type": "DISPATCH", "subtype": "MORNING_BRIEF"}'),
    Use("Decide", "CLI", "decide CARD pass"),
    Use("Decide", "desk", _PASS),
    Use("Decide", "Discord", "pass CARD"),
    Use("Object", "CLI", "reevaluate CARD Late"),
    Use("Object", "desk", '/api/signals/CARD/objection {"objection": "Late"}'),
    Use(
        "Object", "MCP", 'object_to_card {"signal_id": "CARD", "revision": 1, "objection": "Late"}'
    ),
    Use("Review", "CLI", "review TICKER long"),
    Use("Review", "Discord", 'review {"ticker": "TICKER", "side": "long"}'),
    Use("Review", "MCP", 'review {"ticker": "TICKER", "side": "long"}'),
    Use("Record a fill", "CLI", "buy AMD 10 --price 12"),
    Use("Record a fill", "Discord", f"buy {{{_FILL}}}"),
    Use("Record a fill", "desk", "/fills symbol1=AMD&side1=buy&quantity1=10&price1=12"),
    Use("Record a fill", "MCP", f"record_fill {{{_ORDER}}}"),
    Use("Move a stop", "CLI", "stop TRADE 95"),
    Use("Move a stop", "desk", "/trades/TRADE/levels stop=94"),
    Use("Move a stop", "Discord", 'stop {"trade": "TRADE", "price": "93"}'),
    Use("Halt; resume", "CLI", "halt", before=_RESUME),
    Use("Halt; resume", "desk", _HALT, before=_RESUME),
    Use("Halt; resume", "Discord", "halt", before=_RESUME),
    Use("Halt; resume", "desk", _RESUME, before=_HALT),
    Use("Halt; resume", "Discord", "resume", before=_HALT),
    Use("Export", "desk", "/trades.csv", 1000),
    Use("Import again", "CLI", "import FOLDER/history.csv", 5000),
    Use("Report", "CLI", "scorecard --html FOLDER/report.html", 10_000),
    Use("What-if", "CLI", "whatif --rules FOLDER/tried.toml", 10_000),
    Use("Tune", "CLI", "tune --out FOLDER/tuned.toml", 30_000),
    Use("Backtest", "CLI", "backtest FOLDER/past.jsonl --out FOLDER/backtest", 10_000),
    Use("Grade", "CLI", "grade", 10_000),
    Use("Research", "CLI", "research Hold? --objective invest --ticker ACME", 10_000),
    Use("Earnings study", "CLI", "earnings ACME", 10_000),
    Use("Doctor", "CLI", "doctor", 10_000),
    Use("Backup", "CLI", "backup FOLDER/../backup.tar.gz", 30_000),
]
