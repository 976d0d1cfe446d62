"""Arguments of the commands for alerts, cards and decisions."""

from pathlib import Path
from typing import Annotated, Literal, get_args

import typer

from services.cli.arguments import Json, SignalId
from shared.events.regime import Bias, Defcon
from shared.events.requests import DECISION_WORDS

Revision = Annotated[
    int | None,
    typer.Option(
        min=1,
        max=999,
        metavar="N",
        help="The revision that you read. Refused if it is not the latest.",
    ),
]
AlertFile = Annotated[str, typer.Argument(metavar="FILE", help="A file, or - for standard input.")]
Ticker = Annotated[
    str | None, typer.Option("--ticker", metavar="TICKER", help="For a body that names no ticker.")
]
AlertType = Annotated[
    str | None, typer.Option(metavar="TYPE", help="For a body that names no alert type.")
]


def send(
    file: AlertFile, ticker: Ticker = None, alert_type: AlertType = None, json: Json = False
) -> None:
    """Submit alerts: one body, or JSON Lines."""
    from services.cli import alerts

    alerts.send(file, ticker, alert_type, json)


def check_alert(
    file: AlertFile, ticker: Ticker = None, alert_type: AlertType = None, json: Json = False
) -> None:
    """Show how an alert is read, and store nothing."""
    from services.cli import alerts

    alerts.check(file, ticker, alert_type, json)


def positions(
    file: Annotated[
        Path | None, typer.Argument(metavar="FILE", help="Default: COMMITTEE_POSITIONS_FILE.")
    ] = None,
    json: Json = False,
) -> None:
    """Show how the positions file is read."""
    from services.cli import book

    book.positions(file, json)


def regime(
    bias: Annotated[
        Bias | None,
        typer.Option(
            "--bias",
            metavar="BIAS",
            case_sensitive=False,
            help=f"Pin it: {', '.join(get_args(Bias))}.",
        ),
    ] = None,
    defcon: Annotated[
        Defcon | None,
        typer.Option(
            "--defcon",
            metavar="LEVEL",
            case_sensitive=False,
            help=f"Pin it: {', '.join(get_args(Defcon))}.",
        ),
    ] = None,
    auto: Annotated[bool, typer.Option("--auto", help="Remove the pin.")] = False,
    json: Json = False,
) -> None:
    """Show the regime, pin it until the next close, or unpin it."""
    if auto and (bias or defcon):
        raise typer.BadParameter("--auto removes the pin, so it cannot go with --bias or --defcon")
    from services.cli import regime

    regime.show_or_pin(bias, defcon, auto, json)


def review(
    ticker: Annotated[str, typer.Argument(metavar="TICKER", help="Such as SPY or BRK.B.")],
    side: Annotated[str, typer.Argument(metavar="SIDE", help="long or short, bullish or bearish.")],
    json: Json = False,
) -> None:
    """Send your own idea, or a rejected one, to the committee, skipping the gates."""
    from services.cli import decisions

    decisions.review(ticker, side, json)


def decide(
    signal_id: SignalId,
    answer: Annotated[
        Literal["take", "pass", "watch"], typer.Argument(metavar="ANSWER", case_sensitive=False)
    ],
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    revision: Revision = None,
    json: Json = False,
) -> None:
    """Answer a card. Take and pass are final."""
    from services.cli import decisions

    decisions.decide(signal_id, DECISION_WORDS[answer], reason, revision, json)


def reevaluate(
    signal_id: SignalId,
    objection: Annotated[
        str,
        typer.Argument(metavar="OBJECTION", help="What the committee missed, in 500 characters."),
    ],
    revision: Revision = None,
    json: Json = False,
) -> None:
    """Object to a card, and have the committee re-evaluate it. At most three times a signal."""
    from services.cli import decisions

    decisions.reevaluate(signal_id, objection, revision, json)


def approved(signal_id: SignalId, json: Json = False) -> None:
    """Print a Take's frozen snapshot. Exits 0 only while it is taken and unexpired."""
    from services.cli import decisions

    decisions.approved(signal_id, json)


def trail(signal_id: SignalId, json: Json = False) -> None:
    """List a signal's events, from its alert to your decision."""
    from services.cli import events

    events.trail(signal_id, json)


COMMANDS = (send, check_alert, positions, regime, review, decide, reevaluate, approved, trail)
