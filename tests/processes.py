"""The real `committee` command, as child processes."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import aiohttp

from tests.support import eventually

ROOT = Path(__file__).parents[1]
COMMITTEE = Path(sys.executable).with_name("committee")

# The test suite puts `Fork` here. The benchmarks and the long chaos run pay for every start.
launch = subprocess.Popen
_READ_AT_START = ("LANG", "LC_", "PYTHONHASHSEED", "PYTHONIO", "PYTHONUTF8", "TZ")
NO_FORK = {"PYTHONHASHSEED": "random"}  # Read at start, so the installed command itself runs.


def _start(command, env, stdin, stdout, stderr):
    is_usual = command[0] == COMMITTEE and not any(name.startswith(_READ_AT_START) for name in env)
    start = launch if is_usual else subprocess.Popen
    return start(command, env=os.environ | env, stdin=stdin, stdout=stdout, stderr=stderr)


def _read_text(file):
    return os.pread(file.fileno(), 1 << 24, 0).decode(errors="replace")


def committee(*words, stdin=None, **env):
    """Run a command to its end."""
    command = [COMMITTEE, *map(str, words)]
    with TemporaryFile("w+") as given, TemporaryFile() as out, TemporaryFile() as errors:
        given.write(stdin or "")
        given.seek(0)
        process = _start(command, env, given, out, errors)
        try:
            status = process.wait(60)
        finally:
            process.kill()
        done = subprocess.CompletedProcess(command, status, _read_text(out), _read_text(errors))
    assert "Traceback" not in done.stderr, done.stderr
    return done


def committee_json(*words, **options):
    done = committee(*words, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


class Running:
    """A command that keeps running. As a context manager, it is gone by the end of the block."""

    def __init__(self, *words, program=COMMITTEE, **env):
        self._command, self._env = [program, *words], env
        self._output = TemporaryFile("a+b")  # noqa: SIM115
        self.start()

    def start(self):
        with Path(os.devnull).open() as nothing:
            self.process = _start(self._command, self._env, nothing, self._output, self._output)

    def kill_and_restart(self):
        assert self.process.poll() is None, f"it had died by itself:\n{self.output}"
        self.process.kill()
        self.process.wait()
        self.start()

    @property
    def output(self):
        return _read_text(self._output)

    async def says(self, text, seconds=60):
        def printed():
            assert text in self.output or self.process.poll() is None, self.output
            return text in self.output

        await eventually(printed, seconds)

    async def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return await asyncio.to_thread(self.process.wait, 30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(20)
        self.process.kill()
        self.process.wait()
        self._output.close()


async def post(url, body):
    """The webhook's status and JSON reply."""
    data = body if isinstance(body, bytes) else json.dumps(body).encode()
    async with aiohttp.request("POST", url, data=data) as reply:
        return reply.status, await reply.json()


def log_lines(folder, name):
    """The whole lines of a log, over all of its months."""
    paths = sorted(Path(folder).glob(f"{name}_log.*jsonl"))
    return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]
