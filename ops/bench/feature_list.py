"""What `features` times. In a request, CARD is an unused open card, TICKER an unused ticker, PAST a
signal on record, TRADE a trade and FOLDER the data folder."""

from typing import NamedTuple

TARGETS_MS = {"CLI": 300, "desk": 100, "Discord": 300, "MCP": 300}


class Use(NamedTuple):
    feature: str
    interface: str
    request: str  # A command, a path or a tool, then any arguments as JSON.
    bulk_ms: int | None = None  # The target of a job that reads or writes a whole history.

    @property
    def target_ms(self) -> int:
        return self.bulk_ms or TARGETS_MS[self.interface]


_FILL = '"symbol": "F", "quantity": "10", "price": "12"'

# Those that only read come first, so that they all see the same desk.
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
    Use("Set-up", "desk", "/setup"),
    Use("Rules", "desk", "/setup/rules"),
    Use("Research", "desk", "/research"),
    Use("Briefing", "CLI", "brief"),
    Use("Briefing", "MCP", 'desk {"type": "DISPATCH", "subtype": "MORNING_BRIEF"}'),
    Use("Decide", "CLI", "decide CARD pass"),
    Use("Decide", "desk", '/api/signals/CARD/decision {"decision": "pass"}'),
    Use("Decide", "Discord", "pass CARD"),
    Use("Object", "CLI", "reevaluate CARD Late"),
    Use("Object", "desk", '/api/signals/CARD/objection {"objection": "Late"}'),
    Use(
        "Object", "MCP", 'object_to_card {"signal_id": "CARD", "revision": 1, "objection": "Late"}'
    ),
    Use("Review", "CLI", "review TICKER long"),
    Use("Review", "Discord", 'review {"ticker": "TICKER", "side": "long"}'),
    Use("Review", "MCP", 'review {"ticker": "TICKER", "side": "long"}'),
    Use("Record a fill", "CLI", "buy F 10 --price 12"),
    Use("Record a fill", "Discord", f"buy {{{_FILL}}}"),
    Use("Export", "desk", "/trades.csv", 1000),
    Use("Import again", "CLI", "import FOLDER/history.csv", 5000),
    Use("Report", "CLI", "scorecard --html FOLDER/report.html", 10_000),
    Use("What if", "CLI", "whatif --rules FOLDER/tried.toml", 10_000),
]
