"""Set-up: the steps to a first card, what TradingView needs, and a box to try an alert."""

from typing import NamedTuple

from aiohttp import web

from services.desk.auth import is_https
from services.desk.render import page
from services.desk.request_context import Site, read_form
from services.desk.setup_steps import read_progress
from shared.config.rules import Rules, fold_name
from shared.config.rules_file import overlay
from shared.core.errors import UserError
from shared.events.alerts import Signal
from shared.formats.text import flattened
from shared.trading.holding import hold_of, show_hold
from shared.trading.strategies import stamp, strategy_for

_MAX_FIELD_CHARS = 70_000  # More than an alert may have, so that a longer one is still refused.
_DEFAULT_NAME = "my_indicator"
_EXAMPLE = (
    '{"ticker": "NASDAQ:NVDA", "side": "buy", "price": "181.40", "stop": 177.5, "interval": "60"}'
)

routes = web.RouteTableDef()


class Form(NamedTuple):
    alert: str = _EXAMPLE
    pattern: str = ""  # One that is not saved yet.
    strategy: str = ""
    ticker: str = ""


@routes.get("/setup")
@routes.post("/setup")
async def setup(request: web.Request) -> web.Response:
    site, form = Site.of(request), Form()
    result: dict[str, object] = {"reading": None, "mismatch": None, "keep": None}
    if request.method == "POST":
        posted = await read_form(request)
        texts = (str(posted.get(name, "")).replace("\r\n", "\n") for name in Form._fields)
        form = Form(*(text[:_MAX_FIELD_CHARS] for text in texts))
        try:
            result |= _try_pattern(site, form) if form.pattern.strip() else _read(site, form)
        except UserError as error:
            result["mismatch"] = str(error)
    origin = f"https://{request.host}" if is_https(request) else None
    return page(
        request,
        "setup",
        progress=await read_progress(site),
        is_saved="saved" in request.query,
        url=site.dependencies.webhook_url(origin),
        is_public=origin is not None,
        message=site.dependencies.alert_template,
        form=form,
        default_name=_DEFAULT_NAME,
        **result,
    )


def _read(site: Site, form: Form, rules: Rules | None = None) -> dict[str, object]:
    rules = rules or site.rules
    body = form.alert.encode(errors="replace")
    alert = site.dependencies.read_alert(body, form.ticker.strip(), rules)
    if not isinstance(alert, Signal):
        return {"reading": alert}
    signal = stamp(alert, strategy := strategy_for(alert, rules))
    return {"reading": signal, "strategy": strategy, "hold": show_hold(hold_of(signal))}


def _try_pattern(site: Site, form: Form) -> dict[str, object]:
    """Read the alert as if the pattern were in `rules.toml`, beside the saved ones."""
    typed, pattern = flattened(form.strategy) or _DEFAULT_NAME, flattened(form.pattern)
    rules = overlay(site.rules, {"strategies": {typed: {"message": pattern}}})
    name = next(each for each in rules.strategies if fold_name(each) == fold_name(typed))
    if mismatch := site.dependencies.find_mismatch(form.alert, {name: rules.strategies[name]}):
        raise UserError(mismatch)
    return _read(site, form, rules) | {"keep": (name, pattern, name in site.rules.strategies)}
