"""Recent headlines and 8-K filings, as quoted text with their source, time and link."""

from collections.abc import Iterator

from services.committee.statements.line import Line, stale
from shared.events.contexts import Context


def news_lines(context: Context) -> Iterator[Line]:
    """Finding none is a fact too: it shows that a seat has made up its catalyst."""
    for name, noun, fact in (
        ("news", "headlines", context.headlines),
        ("filing", "8-K filings", context.filings),
    ):
        if fact is None or fact.value is None:
            if fact is not None or name == "news":
                yield Line(f"no_{name}", f"recent {noun} are unknown")
        elif not fact.value:
            yield Line(f"no_{name}", f"no recent {noun} were found{stale(fact)}")
        for number, item in enumerate((fact.value if fact else None) or (), 1):
            yield Line(f"{name}_{number}", item.title, quoted=True, news=item)
