"""Keeps what is worked out from the journal until the journal changes."""

from collections.abc import Callable
from typing import TypeVar

from shared.portfolio.journal import Journal

T = TypeVar("T")


def once_per_journal(derive: Callable[[Journal], T]) -> Callable[[Journal], T]:
    """`read_journal` returns the same object while nothing has changed."""
    latest: list[tuple[Journal, T]] = []

    def cached(journal: Journal) -> T:
        if not latest or latest[0][0] is not journal:
            latest[:] = [(journal, derive(journal))]
        return latest[0][1]

    return cached
