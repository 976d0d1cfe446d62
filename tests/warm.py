"""Preloads the fork server with the libraries and the modules that every command imports.

The workers are left out, so that each command must still import its own.
"""

import gc
from importlib import import_module

import typer

_MODULES = """
    aiohttp.web discord holidays.financial.ny_stock_exchange jinja2 markdown_it orjson
    prometheus_client rich.progress rich.table watchfiles yaml
    services.cli.main services.cli.output services.cli.wiring tests.forks
"""


def _count(number: int) -> None:
    """Typer loads its validator only when it first reads an argument."""


for name in _MODULES.split():
    import_module(name)
_toy = typer.Typer()
_toy.command()(_count)
_toy(["1"], standalone_mode=False)
gc.freeze()  # Or each fork's collector would touch, and so copy, all of it.
