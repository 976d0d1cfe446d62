"""`grade` and `fill`: grade signals against later prices, and record real fills."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import msgspec
import typer

from services.auditor import worker as auditor
from services.auditor.attempt import Audit
from services.auditor.decide import Pending
from services.auditor.levels_and_start import GradingInputs
from services.cli.arguments import Json, SignalId
from services.cli.output import say, say_json, say_result, say_table
from services.cli.process import me
from services.cli.wiring import open_bus
from services.projector import worker as projector
from services.projector.decide import OUTCOME_LOG
from services.projector.log_lines import outcome_line
from shared.api.fills import record_fill
from shared.api.requests import Caller
from shared.bus import Bus, Transaction, transact
from shared.config.settings import load_settings
from shared.events.base import Output
from shared.events.outcomes import SignalGraded
from shared.formats.numbers import show_usd
from shared.market import open_market
from shared.market.source import Market
from shared.portfolio.typed_values import read_quantity
from shared.views.grade_and_fill_text import UNDERLYING, show_fill
from shared.views.journal_text import fill_json

SIGNALS_PER_COMMIT = 500
MAX_ROWS = 50

Row = Sequence[str]


async def grade(as_json: Json = False) -> None:
    settings = load_settings()
    audits = []
    async with open_bus(settings) as bus:
        market, ids = open_market(settings.market_data, bus.clock), await auditor.ungraded(bus)
        for first in range(0, len(ids), SIGNALS_PER_COMMIT):
            audits += await _audit(bus, market, ids[first : first + SIGNALS_PER_COMMIT])
        await projector.catch_up(bus, settings.data_dir)
    graded = [event for each in audits for event in each.events if isinstance(event, SignalGraded)]
    pending = [(each.inputs, each.found) for each in audits if isinstance(each.found, Pending)]
    if as_json:
        waiting = [
            {"signal_id": inputs.signal.id, "ticker": inputs.signal.ticker, "result": "PENDING"}
            | why._asdict()
            for inputs, why in pending
        ]
        lines = [outcome_line(each) for each in graded]
        say_json({"graded": lines, "pending": waiting, "measures": UNDERLYING})
        return
    say(f"{len(graded):,} graded, {len(pending):,} pending. A grade is {UNDERLYING}.")
    _show_graded(graded)
    _show_pending(pending)


async def _audit(bus: Bus, market: Market, ids: Sequence[str]) -> list[Audit]:
    audits: list[Audit] = []

    async def decide(transaction: Transaction) -> list[Output]:
        audits[:] = await auditor.audit(transaction, market, ids)
        return [event for each in audits for event in each.events]

    await transact(bus, decide)
    return audits


def _show_graded(graded: Sequence[SignalGraded]) -> None:
    rows = [
        (
            each.signal.id,
            each.signal.named_idea,
            each.grade.result,
            "" if each.grade.r is None else f"{each.grade.r:+.2f}",
            "" if each.grade.days_held is None else str(each.grade.days_held),
            f"{show_usd(each.option.profit_usd)} {each.option.basis}" if each.option else "",
            " ".join(each.grade.notes),
        )
        for each in graded
    ]
    heading = ("Signal", "Idea", "Result", "R", "Days", "One contract", "Note")
    _show_last(heading, rows, OUTCOME_LOG, right=(3, 4, 5))


def _show_pending(pending: Sequence[tuple[GradingInputs, Pending]]) -> None:
    grouped = defaultdict(list)
    for inputs, why in pending:
        grouped[inputs.signal.ticker, why.reason].append(inputs.signal.id)
    rows = [
        (ids[0] + (f" and {len(ids) - 1:,} more" if ids[1:] else ""), ticker, "PENDING", reason)
        for (ticker, reason), ids in grouped.items()
    ]
    _show_last(("Signal", "Ticker", "Result", "Why"), rows, "`committee grade --json`")


def _show_last(heading: Row, rows: Sequence[Row], source: str, right: Sequence[int] = ()) -> None:
    if rows:
        say("")
        say_table([heading, *rows[-MAX_ROWS:]], heading=True, right=right)
    if len(rows) > MAX_ROWS:
        say(f"These are the last {MAX_ROWS}. {source} has them all.")


async def fill(
    signal_id: SignalId,
    entry: Annotated[
        float, typer.Option(metavar="PRICE", help="Your actual entry price, per share.")
    ],
    exit_price: Annotated[
        float | None,
        typer.Option("--exit", metavar="PRICE", help="Your exit price."),
    ] = None,
    quantity: Annotated[
        str, typer.Option(metavar="N", help="Contracts; negative if you sold first.")
    ] = "1",
    shares: Annotated[bool, typer.Option("--shares", help="The quantity is in shares.")] = False,
    as_json: Json = False,
) -> None:
    count = float(read_quantity(quantity))
    async with open_bus(load_settings()) as bus:
        event, recorded = await record_fill(
            bus, Caller(me()), signal_id, entry, exit_price, count, shares
        )
    lines = [f"Recorded for {signal_id}: {show_fill(event)}."]
    lines += recorded.lines[len(recorded.added) :]
    replaces = [fill_json(each) for each in recorded.removed]
    fields = msgspec.structs.asdict(event) | {"profit_usd": event.profit_usd, "replaces": replaces}
    say_result(as_json, fields, *lines)
