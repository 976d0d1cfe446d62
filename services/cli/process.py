"""A command as a process: how it is run, what stops it, and who runs it."""

import asyncio
import getpass
import logging
import os
import signal
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, ParamSpec

from services.cli import output
from shared.events.base import Requester
from shared.formats.text import one_line

P = ParamSpec("P")
Work = Coroutine[Any, Any, None]


def command(work: Callable[P, Work]) -> Callable[P, None]:
    """Make a command of a coroutine function that ends by itself."""

    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        output.configure_logging()
        asyncio.run(work(*args, **kwargs))

    return run


def until_stopped(work: Callable[P, Work]) -> Callable[P, None]:
    """Make a command that runs until Ctrl-C or SIGTERM, and then winds down and exits 0."""

    async def stoppable(running: Work) -> None:
        task = asyncio.ensure_future(running)
        for stop in stop_signals():
            # A wrapper may pass on the Ctrl-C that we got too; a second must not cut us short.
            asyncio.get_running_loop().add_signal_handler(
                stop, lambda: task.cancelling() or task.cancel()
            )
        with suppress(asyncio.CancelledError):
            await task

    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        output.configure_logging(logging.INFO)
        try:
            asyncio.run(stoppable(work(*args, **kwargs)))
        except ExceptionGroup as group:
            raise _first(group) from None

    return run


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def stop_signals() -> list[signal.Signals]:
    """Ctrl-C, SIGTERM and, unless nohup has it ignored, the closing of the terminal."""
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_nohup else [signal.SIGHUP])]


def me() -> Requester:
    try:
        user = one_line(getpass.getuser())
    except (KeyError, OSError):  # A container may run as a number that has no name.
        user = str(os.getuid())
    return Requester(surface="cli", user_id=user)
