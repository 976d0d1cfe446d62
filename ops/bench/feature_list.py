"""What `features` times. In a request, CARD is an unused open card, WHALE an unanswered whale,
TICKER an unused ticker, CHAIN one with options, PAST a signal on record, TRADE a trade, FILL a fill
of two years ago, FOLDER the data folder and NUMBER a new number."""

from typing import NamedTuple

TARGETS_MS = {"CLI": 300, "desk": 100, "Discord": 300, "MCP": 300}


class Use(NamedTuple):
    feature: str
    interface: str
    request: str  # A command, a path or a tool, then any arguments as JSON.
    shows: str  # The run fails unless the answer matches this pattern.
    bulk_ms: int | None = None  # The target of a job, which is run once.
    before: str = ""  # A request to the web desk that is sent first, and not timed.

    @property
    def target_ms(self) -> int:
        return self.bulk_ms or TARGETS_MS[self.interface]


_FILL = '"symbol": "AMD", "quantity": "10", "price": "12"'
_ORDER = '"order_id": "o-NUMBER", "legs": [{"symbol": "AMD", "quantity": 10, "price": 12}]'
_OBJECTION = '"signal_id": "CARD", "revision": 1, "objection": "Late"'
_BUY = "/fills symbol1=AMD&side1=buy&quantity1=10&price1=12"
_CORRECT = "/fills/FILL symbol1=AAPL&side1=buy&quantity1=5&price1=NUMBER"
_RESTORE = "COMMITTEE_DATA_DIR=FOLDER/../restored restore FOLDER/../backup.tar.gz"
_PASS, _HALT, _RESUME = (
    '/api/signals/CARD/decision {"decision": "pass"}',
    '/api/halt {"reason": "CPI"}',
    "/api/resume {}",
)
_FOUND, _SCORED = r"sig_\d+\b", "beat random entries"
_MARKED, _BARS = "Yahoo, the oldest", r'"bars":\[\['
NEEDS_HISTORY = (_FOUND, _SCORED)  # A new desk shows neither.

# Those that add cards and fills come after those that list them. The book is first, since the
# first page that shows it starts a slow valuation, which would run on under that page's repeats.
USES = [
    Use("Book", "desk", "/api/book", '"mark":100'),
    Use("Book", "CLI", "book", _MARKED),
    Use("Book", "Discord", "positions", _MARKED),
    Use("Book", "MCP", "book", _MARKED),
    Use("Open cards", "desk", "/", "PAST"),
    Use("Open cards", "MCP", "cards", r"N\d+ BULLISH"),
    Use("Open cards", "Discord", "token", "PAST"),
    Use("A signal", "CLI", "trail PAST", "Passed every gate"),
    Use("A signal", "desk", "/signals/PAST", "Best reason"),
    Use("A signal", "Discord", 'trail {"id": "PAST"}', "Passed every gate"),
    Use("A signal", "MCP", 'trail {"signal_id": "PAST"}', "At target"),
    Use("History", "desk", "/history", "PAST"),
    Use("History", "desk", "/history?status=taken", _FOUND),
    Use("History", "MCP", "signals", "PAST"),
    Use("Search", "desk", "/history?q=t99+below", _FOUND),
    Use("Search", "desk", "/history?q=below+threshold+score+bearish", _FOUND),
    Use("Search", "MCP", 'signals {"text": "below bearish", "days": 3650}', _FOUND),
    Use("Scorecard, after a decision", "CLI", "scorecard", _SCORED, before=_PASS),
    Use("Scorecard, after a decision", "desk", "/scorecard", _SCORED, before=_PASS),
    Use("Scorecard, after a decision", "MCP", "scorecard", _SCORED, before=_PASS),
    Use("Scorecard", "CLI", "scorecard", _SCORED),
    Use("Scorecard", "desk", "/scorecard", _SCORED),
    Use("Scorecard", "desk", "/scorecard?days=30", _SCORED),
    Use("Scorecard", "MCP", "scorecard", _SCORED),
    Use("Trades", "CLI", "trades", "TRADE"),
    Use("Trades", "desk", "/trades", "TRADE"),
    Use("Trades", "desk", "/trades/TRADE", "Bought 5 GE"),
    Use("Trades", "Discord", "trades", "TRADE"),
    Use("Trades", "MCP", 'trades {"state": "all"}', "TRADE"),
    Use("Fills", "CLI", "journal list", "TRADE"),
    Use("Fills", "MCP", "fills", '"GE"'),
    Use("Status", "CLI", "status", r"Workers: +\d+ ok"),
    Use("Status", "desk", "/status", "last heartbeat"),
    Use("Status", "desk", "/metrics", "committee_redis_up 1"),
    Use("Status", "Discord", "status", r"Workers: +\d+ ok"),
    Use("Regime", "CLI", "regime", "VIX +15"),
    Use("Quote; news", "MCP", 'quote {"ticker": "TICKER"}', '"price":100'),
    Use("Quote; news", "MCP", 'news {"ticker": "TICKER"}', "raises its forecast"),
    Use("Option chain", "CLI", "chain CHAIN", "C00580000"),
    Use("Option chain", "MCP", 'option_chain {"ticker": "CHAIN"}', "C00580000"),
    Use("Choose options", "CLI", "options CHAIN long", "Order: BUY"),
    Use("Choose options", "MCP", 'options {"ticker": "CHAIN", "side": "long"}', "Order: BUY"),
    Use("Chart", "desk", "/signals/CARD/chart", _BARS),
    Use("Chart", "desk", "/trades/TRADE/chart", _BARS),
    Use("Set-up", "CLI", "check-alert FOLDER/alerts.jsonl", "BULLISH"),
    Use("Set-up", "desk", "/setup", "required steps done"),
    Use("Set-up", "desk", "/setup/rules", "Account size"),
    Use("Research", "desk", "/research", "Ask the panel"),
    Use("Briefing", "CLI", "brief", "Saved as"),
    Use("Briefing", "MCP", 'desk {"type": "DISPATCH", "subtype": "MORNING_BRIEF"}', "COMPLETE"),
    Use("Session", "CLI", "session new", r"\w{8}-\w{4}"),
    Use("Decide", "CLI", "decide CARD pass", "Passed: "),
    Use("Decide", "desk", _PASS, "Passed: "),
    Use("Decide", "Discord", "pass CARD", "Passed: "),
    Use("Confirm or skip a whale", "desk", "/signals/WHALE/skip note=x", "kipped"),
    Use("Confirm or skip a whale", "Discord", "screenshot WHALE", "BULLISH"),
    Use("Object", "CLI", "reevaluate CARD Late", "Revision 2"),
    Use("Object", "desk", '/api/signals/CARD/objection {"objection": "Late"}', "will re-evaluate"),
    Use("Object", "MCP", f"object_to_card {{{_OBJECTION}}}", '"revision":2'),
    Use("Review", "CLI", "review TICKER long", "conviction"),
    Use("Review", "Discord", 'review {"ticker": "TICKER", "side": "long"}', "is reviewing"),
    Use("Review", "MCP", 'review {"ticker": "TICKER", "side": "long"}', '"revision":1'),
    Use("Record a fill", "CLI", "buy AMD 10 --price 12", "Recorded"),
    Use("Record a fill", "Discord", f"buy {{{_FILL}}}", "Recorded"),
    Use("Record a fill", "desk", _BUY, "Saved"),
    Use("Record a fill", "MCP", f"record_fill {{{_ORDER}}}", "Recorded"),
    Use("Scorecard, after a fill", "CLI", "scorecard", _SCORED, before=_BUY),
    Use("Scorecard, after a fill", "desk", "/scorecard", _SCORED, before=_BUY),
    Use("Correct a fill", "CLI", "journal correct FILL --price NUMBER", "5 AAPL"),
    Use("Correct a fill", "desk", _CORRECT, "Saved"),
    Use("Move a stop", "CLI", "stop TRADE 9.NUMBER", "Your stop is 9"),
    Use("Move a stop", "desk", "/trades/TRADE/levels stop=9.NUMBER", "Saved"),
    Use("Move a stop", "Discord", 'stop {"trade": "TRADE", "price": "9.NUMBER"}', "Your stop is 9"),
    Use("Halt; resume", "CLI", "halt", "Halted", before=_RESUME),
    Use("Halt; resume", "desk", _HALT, "Halted", before=_RESUME),
    Use("Halt; resume", "Discord", "halt", "Halted", before=_RESUME),
    Use("Halt; resume", "desk", _RESUME, "Resumed", before=_HALT),
    Use("Halt; resume", "Discord", "resume", "Resumed", before=_HALT),
    Use("Export", "desk", "/trades.csv", "TRADE", 1000),
    Use("Import again", "CLI", "import FOLDER/history.csv", ": 0 fills added", 5000),
    Use("Report", "CLI", "scorecard --html FOLDER/report.html", _SCORED, 10_000),
    Use("What-if", "CLI", "whatif --rules FOLDER/tried.toml", "Would be", 10_000),
    Use("Tune", "CLI", "tune --out FOLDER/tuned.toml", "patterns tried", 30_000),
    Use("Backtest", "CLI", "backtest FOLDER/past.jsonl --out FOLDER/backtest", _SCORED, 10_000),
    Use("Grade, with none due", "CLI", "grade", "PENDING", 10_000),
    Use("Research", "CLI", "research Hold? --objective invest --ticker ACME", "Verified", 10_000),
    Use("Earnings study", "CLI", "earnings ACME", r"[1-9]\d* predicted", 10_000),
    Use("Doctor", "CLI", "doctor", "The rules are valid", 10_000),
    Use("Archive", "CLI", "archive", "all intact", 30_000),
    Use("Rebuild the logs", "CLI", "project --out FOLDER/../logs", "gatekeeper", 30_000),
    Use("Backup", "CLI", "backup FOLDER/../backup.tar.gz", "Backed up", 30_000),
    Use("Restore the backup", "CLI", _RESTORE, "Restored", 30_000),
]
