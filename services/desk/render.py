"""Builds responses: auto-escaped pages, JSON and redirects."""

import secrets
from datetime import UTC, datetime
from functools import cache, lru_cache

import jinja2
import msgspec
from aiohttp import web

from services.desk.request_context import Site
from shared.api.journal import MAX_NOTE
from shared.events.base import name_of
from shared.events.requests import DECISION_WORDS, MAX_REASON_CHARS
from shared.formats.numbers import show_elapsed, show_price, show_span
from shared.formats.times import show_day, show_time_from
from shared.portfolio.entries import MAX_LEGS
from shared.portfolio.holdings import show_terms
from shared.render.html import environment
from shared.render.outcome_card import live_card
from shared.render.whale_card import whale_card
from shared.trading.hours import is_open
from shared.views import journal_text, scorecard_sections
from shared.views.book import show_mark, summary_rows
from shared.views.event_text import describe_event
from shared.views.grade_and_fill_text import show_time_held
from shared.views.halt import WHILE_HALTED, show_halt
from shared.views.model_spending import at_prices
from shared.views.scorecard import WHAT_R_IS


def page(
    request: web.Request, template: str, status: int = 200, /, **values: object
) -> web.Response:
    site = Site.of(request)
    signed_in = site.access.has_session(request) or site.access.has_bearer(request)
    html = (
        _templates()
        .get_template(f"{template}.html")
        .render(
            now=site.bus.clock(),
            path=request.path,
            form_key=site.access.form_key if signed_in else None,
            approval_token=site.access.approval_token,
            banner=site.dependencies.banner,
            status_banner=site.status_banner,
            loading=not site.live.caught_up,
            **values,
        )
    )
    return web.Response(status=status, text=html, content_type="text/html")


def reply(status: int, /, **fields: object) -> web.Response:
    body = msgspec.json.encode(fields)
    return web.Response(status=status, body=body, content_type="application/json")


def redirect(location: str) -> web.Response:
    return web.Response(status=303, headers={"Location": location})


def compile_templates() -> None:
    """Compile ahead of the first request, which would otherwise be several times slower."""
    templates = _templates()
    for name in templates.list_templates():
        if name.endswith(".html") and not name.startswith("."):  # Finder and editors leave files.
            templates.get_template(name)


@cache
def _templates() -> jinja2.Environment:
    templates = environment("services.desk")
    templates.globals |= {
        "DECISION_WORDS": DECISION_WORDS,
        "GATES": scorecard_sections.GATES,
        "MAX_LEGS": MAX_LEGS,
        "MAX_NOTE": MAX_NOTE,
        "MAX_REASON_CHARS": MAX_REASON_CHARS,
        "WHAT_R_IS": WHAT_R_IS,
        "WHILE_HALTED": WHILE_HALTED,
        "live_card": live_card,
        "whale_card": whale_card,
        "is_open": is_open,
        "nonce": lambda: secrets.token_hex(8),
        "summary_rows": summary_rows,
    }
    templates.filters |= {
        "price": show_price,
        "short_usd": _short_usd,
        "terms": show_terms,
        "mark": show_mark,
        "quantity": journal_text.show_quantity,
        "legs": journal_text.describe_legs,
        "assumption": journal_text.assumption,
        "describe_fill": journal_text.describe_fill,
        "span": show_span,
        "elapsed": show_elapsed,
        "day": show_day,
        "time": jinja2.pass_context(lambda shown, at: show_time_from(at, shown["now"])),
        "iso": _iso,
        "time_held": show_time_held,
        "halt": show_halt,
        "describe": describe_event,
        "at_prices": at_prices,
        "kind": name_of,
        "pretty": lambda value: msgspec.json.format(msgspec.json.encode(value)).decode(),
    }
    body = vars(templates.get_template("card_sections.html").module)["body"]
    templates.globals["card_body"] = lru_cache(maxsize=128)(body)  # Most of a card never changes.
    return templates


def _iso(at: datetime) -> str:
    return at.astimezone(UTC).isoformat(timespec="milliseconds")


def _short_usd(usd: float) -> str:
    """For a calendar's cell or an axis: `+$420`, `-$12.5k`."""
    size = abs(usd)
    scale, unit = (1e6, "M") if size >= 999_500 else (1e3, "k") if size >= 9_999.5 else (1, "")
    return f"{'-' if usd < 0 else '+'}${size / scale:{'.3g' if unit else ',.0f'}}{unit}"
