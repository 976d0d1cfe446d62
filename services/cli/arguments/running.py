"""Arguments of the commands that start, halt and monitor the desk."""

from enum import StrEnum
from typing import Annotated

import typer

from services.cli.arguments import Json
from shared.config.workers import WORKERS

Service = StrEnum("Service", list(WORKERS))  # type: ignore[misc]
ServiceName = Annotated[
    Service,
    typer.Argument(metavar="SERVICE", show_choices=False, help=f"One of {', '.join(WORKERS)}."),
]


def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Play a made-up day, without using your data.")
    ] = False,
) -> None:
    """Run every worker in one process, until Ctrl-C."""
    if demo:
        from services.cli.demo.play import play

        play()
    else:
        from services.cli import serve

        serve.up()


def run(service: ServiceName) -> None:
    """Run one worker. Any number of replicas may run at once."""
    from services.cli import serve

    serve.run(service)


def halt(
    reason: Annotated[
        str | None, typer.Argument(metavar="REASON", help="Why, for the record.")
    ] = None,
    json: Json = False,
) -> None:
    """Admit nothing, call no model and approve nothing, until resumed. Alerts are still kept."""
    from services.cli import control

    control.halt(reason, json)


def resume(json: Json = False) -> None:
    """End a halt."""
    from services.cli import control

    control.resume(json)


def status(json: Json = False) -> None:
    """Show the health of the workers, the feeds and the budget."""
    from services.cli import health

    health.status(json)


def doctor(json: Json = False) -> None:
    """Check the set-up, and say how to fix each problem."""
    from services.cli import doctor

    doctor.doctor(json)


def alive(service: ServiceName) -> None:
    """Exit 0 if that worker is running on this machine: a container's health check."""
    from services.cli import health

    health.alive(service)


def tail(json: Json = False) -> None:
    """Print events as they happen, until Ctrl-C."""
    from services.cli import events

    events.tail(json)


def dead(
    retry: Annotated[
        str | None, typer.Option(metavar="LETTER", help="Retry one dead letter, or all.")
    ] = None,
    dismiss: Annotated[
        str | None, typer.Option(metavar="LETTER", help="Dismiss one for good, or all.")
    ] = None,
    json: Json = False,
) -> None:
    """List, retry or dismiss dead letters: entries that a worker failed to process."""
    if retry and dismiss:
        raise typer.BadParameter("--retry cannot be used with --dismiss")
    from services.cli import dead_letters

    dead_letters.dead(retry, dismiss, json)


COMMANDS = (up, run, halt, resume, status, doctor, alive, tail, dead)
