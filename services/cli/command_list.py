"""Every command, by its panel in `--help`: its module, and its summary.

A command is the async function of its own name in that module, or a dict of them for subcommands.
The module is imported only when the command runs.
"""

PANELS = {
    "Run the desk": {
        "up": ("serve", "Run every worker in one process, until Ctrl-C."),
        "run": ("serve", "Run the named workers in one process. Replicas may run at once."),
        "halt": ("control", "Reject alerts and Takes, and call no model, until resumed."),
        "resume": ("control", "End a halt."),
        "status": ("health", "Show the health of the workers, the feeds and the budget."),
        "doctor": ("doctor", "Check the set-up, and say how to fix each problem."),
        "alive": ("health", "Exit 0 if a worker is running on this machine."),
        "tail": ("events", "Print events as they happen, until Ctrl-C."),
        "dead": (
            "dead_letters",
            "List, retry or dismiss dead letters: entries that a worker failed to process.",
        ),
    },
    "Alerts and cards": {
        "send": ("alerts", "Submit alerts: one body, or JSON Lines."),
        "check-alert": ("alerts", "Show how an alert is read, and store nothing."),
        "chain": ("chain", "Show a ticker's option quotes, with their volatility and Greeks."),
        "options": ("options", "Choose an option structure for an idea, and show its dollars."),
        "regime": ("regime", "Show the regime, pin it until the next close, or unpin it."),
        "review": (
            "decisions",
            "Get a card for your own idea, or a rejected one, skipping the gates.",
        ),
        "decide": ("decisions", "Answer a card. Take and pass are final."),
        "reevaluate": (
            "decisions",
            "Object to a card, and have it re-evaluated. At most three times a signal.",
        ),
        "approved": (
            "decisions",
            "Print a Take's frozen snapshot. Exits 0 only while it is taken and unexpired.",
        ),
        "trail": ("events", "List a signal's events, from its alert to your decision."),
    },
    "Positions and journal": {
        "book": ("book", "Show all that you hold, with its marks, worst case, Greeks and limits."),
        "unfilled": ("book", "Say that a Take was never filled, so that it leaves the book."),
        "positions": ("book", "Show how the positions file is read."),
        "buy": ("fills", "Record a purchase that you made at your broker. It places no order."),
        "sell": ("fills", "Record a sale that you made at your broker. It places no order."),
        "close": ("fills", "Record that you closed a trade, or part of it. It places no order."),
        "fill": ("grading", "Record a card's entry and exit, without naming the contract."),
        "journal": (
            "fills",
            "List, correct or remove fills, or record a spread, expiry, assignment or split.",
        ),
        "import": ("imports", "Add the fills in your broker's CSV export. None is added twice."),
        "trades": ("trades", "List your trades, with their realised profit after fees."),
        "note": ("trades", "Set a trade's note or tags."),
        "stop": ("trades", "Move the stop that the desk watches. It places no order."),
    },
    "Reports": {
        "brief": ("briefing", "Write the morning briefing now."),
        "research": (
            "research",
            "Ask a panel of specialists for a report that cites its evidence.",
        ),
        "earnings": (
            "earnings",
            "Study a company's earnings releases: predicted against actual, quarter by quarter.",
        ),
        "grade": ("grading", "Grade the ungraded signals against later prices."),
        "scorecard": ("scorecard", "Compare you, the committee and the gates, on graded signals."),
        "whatif": (
            "whatif",
            "Replay history under other rules, and list the verdicts that flip. Writes nothing.",
        ),
        "backtest": (
            "backtest",
            "Run past alerts through the desk's own rules, and grade them. Posts nothing.",
        ),
        "tune": (
            "tune",
            "Fit weights and gates to the record, test them on unseen alerts, and propose rules.",
        ),
    },
    "Storage": {
        "archive": (
            "archive",
            "Move old events from Redis to the archive now, and check every segment.",
        ),
        "backup": (
            "backups",
            "Write everything that is stored to one file, with the desk running or not.",
        ),
        "restore": ("backups", "Restore a backup into an empty server and data folder."),
        "acknowledge": ("health", "Show what Redis has lost, and clear the alarm."),
        "project": ("logs", "Rebuild every JSONL log from the events."),
    },
    "Assistant": {
        "mcp": (
            "assistant",
            "Serve the desk to a desktop assistant, as MCP tools on stdin and stdout.",
        ),
        "session": ("assistant", "Open, list and end an assistant's sessions."),
    },
}
COMMANDS = {name: entry for panel in PANELS.values() for name, entry in panel.items()}
