"""Starts the command by forking a process with its libraries loaded, to save start-up time.

A fork is a process like any other, with its own environment, output, signals and exit status.
But its code is the tests' own, whatever its PYTHONPATH says.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing import connection

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.warm"])
_polling = threading.Lock()  # An exit status can be read only once, and each start polls them all.


class Fork:
    """As much of `subprocess.Popen` as the tests use. The three streams must be files."""

    def __init__(self, command, *, env, stdin, stdout, stderr):
        self.args = [str(word) for word in command]
        streams = [connection.Connection(os.dup(each.fileno())) for each in (stdin, stdout, stderr)]
        self._process = _context.Process(target=_run, args=(self.args, env, streams))
        with _polling:
            self._process.start()
        self.pid = self._process.pid

    @property
    def returncode(self):
        return self.poll()

    def poll(self):
        with _polling:
            return self._process.exitcode

    def wait(self, timeout=None):
        if not connection.wait([self._process.sentinel], timeout):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _run(command, env, streams):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = open(0, closefd=False)  # noqa: SIM115
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    sys.argv = command
    os.environ.clear()
    os.environ.update(env)

    from services.cli.main import main

    main()
