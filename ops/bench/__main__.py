"""Run the default benchmarks, or one by name with its own options.

ops/uv run --frozen --group bench python -m ops.bench [NAME [OPTION ...]]

A missed target is printed as MISSED. Only a benchmark that could not run fails the command.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from ops.isolation import clear_settings

DEFAULTS = ("bus", "burst", "latency", "project", "footprint", "archive", "features")
OTHERS = ("models", "backtest", "options", "book")


def run_one(name: str, options: list[str]) -> None:
    """A benchmark's options are the keyword-only parameters of its `main`."""
    with tempfile.TemporaryDirectory() as folder:
        clear_settings(Path(folder))
        module = import_module(f"ops.bench.{name}")
        parser = argparse.ArgumentParser(f"python -m ops.bench {name}", description=module.__doc__)
        for option, value in (module.main.__kwdefaults__ or {}).items():
            parser.add_argument(f"--{option}", type=type(value), default=value, help=f"({value})")
        asyncio.run(module.main(**vars(parser.parse_args(options))))


def run_defaults() -> None:
    """Each runs in its own process, so that its memory and imports do not affect the next."""
    failed = []
    for name in DEFAULTS:
        print(f"== {name}", flush=True)
        if subprocess.run([sys.executable, "-m", "ops.bench", name], check=False).returncode:
            failed.append(name)
    if failed:
        sys.exit(f"could not run: {', '.join(failed)}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m ops.bench", description="Run benchmarks.")
    parser.add_argument("name", nargs="?", choices=DEFAULTS + OTHERS, help="default: the first 7")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="see NAME --help")
    args = parser.parse_args()
    os.environ["PYTHONPATH"] = str(Path(__file__).resolve().parents[2])  # For child processes.
    if args.name:
        run_one(args.name, args.options)
    else:
        run_defaults()


if __name__ == "__main__":
    main()
