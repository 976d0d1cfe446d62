"""Runs a coroutine as a command, handles stop signals, and identifies the user."""

import asyncio
import getpass
import logging
import os
import signal
from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, ParamSpec

from services.cli import output
from shared.events.base import Requester
from shared.formats.text import one_line

P = ParamSpec("P")
Work = Coroutine[Any, Any, None]


def command(work: Callable[P, Work]) -> Callable[P, None]:
    """Turn a coroutine function into a blocking command."""

    @wraps(work)
    def run(*args: P.args, **kwargs: P.kwargs) -> None:
        output.configure_logging()
        asyncio.run(work(*args, **kwargs))

    return run


def until_stopped(work: Callable[P, Work]) -> Callable[P, Work]:
    """Make a command run until Ctrl-C or SIGTERM, then shut down and exit 0."""

    @wraps(work)
    async def run(*args: P.args, **kwargs: P.kwargs) -> None:
        output.configure_logging(logging.INFO)
        task = asyncio.create_task(work(*args, **kwargs))
        for stop in stop_signals():
            # A wrapper may forward the same Ctrl-C, which must not interrupt the shutdown.
            asyncio.get_running_loop().add_signal_handler(
                stop, lambda: task.cancelling() or task.cancel()
            )
        try:
            await task
        except asyncio.CancelledError:
            pass
        except ExceptionGroup as group:
            raise _first_error(group) from None

    return run


def _first_error(error: Exception) -> Exception:
    return _first_error(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def stop_signals() -> list[signal.Signals]:
    """SIGINT, SIGTERM and, except under nohup, SIGHUP."""
    is_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGINT, signal.SIGTERM, *([] if is_nohup else [signal.SIGHUP])]


def me() -> Requester:
    try:
        user = one_line(getpass.getuser())
    except (KeyError, OSError):  # A container may run under a UID with no user name.
        user = str(os.getuid())
    return Requester(surface="cli", user_id=user)
