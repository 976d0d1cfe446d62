"""Edits the desk's rules or one strategy. A change is saved only after its what-if was shown."""

import re
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from services.desk.inputs import new_caller
from services.desk.render import page, redirect
from services.desk.request_context import Site, read_form
from services.desk.rule_edits import NAME, Section, in_plain_words, name_error, saved_name
from shared.api.rules import RulesInForce, check_rules, is_blank, read_rules, save_rules
from shared.config.rules import Rules
from shared.config.rules_text import edit_rules_text
from shared.core.errors import UserError
from shared.formats.text import flattened
from shared.views.rules import id_of

_COMMENT = re.compile(r"^[ \t]*(#.*)", re.MULTILINE)

routes = web.RouteTableDef()


@routes.get("/setup/rules")
@routes.post("/setup/rules")
@routes.get("/setup/strategy")
@routes.post("/setup/strategy")
async def editor(request: web.Request) -> web.Response:
    """`?name=` is the strategy to change. Without it, one is added."""
    site = Site.of(request)
    in_force = await read_rules(site.bus, site.rules_source)
    posted = await read_form(request) if request.method == "POST" else {}
    form = {key: str(value).replace("\r\n", "\n") for key, value in posted.items()}
    is_strategy, name = request.path.endswith("strategy"), request.query.get(NAME)
    is_new = is_strategy and name is None
    if name is not None and not (name := saved_name(name, in_force.rules)):
        raise web.HTTPNotFound(reason="no strategy has that name")
    saved = Section((name or "") if is_strategy else None).texts(in_force.rules)
    section = Section((name or flattened(form.get(NAME, ""))) if is_strategy else None)
    shown = {key: form.get(f"shown_{key}", text) for key, text in saved.items()}
    typed = {key: form.get(key, text) for key, text in shown.items()}

    errors: dict[str, str] = {}  # By field, or under "" if no field is at fault.
    outcome: dict[str, object] = {}
    is_locked = bool(in_force.fault) and not is_blank(site.rules_source)
    if form and not is_locked:
        is_removal = name is not None and form.get("action") in ("remove", "confirm_removal")
        tables, errors = section.read(typed, shown)
        if is_removal:
            tables, errors = {"strategies": {name: None}}, {}
        elif is_new and (error := name_error(section.strategy or "", in_force.rules)):
            errors = {NAME: error} | errors
        if not errors:
            try:
                preview = await _preview_or_save(site, in_force, section, tables, form)
                if preview is None:
                    return redirect("/setup?saved")
                outcome = preview | {"is_removal": is_removal}
            except UserError as refusal:
                errors = {section.field_of(str(refusal)) or "": in_plain_words(str(refusal))}
    return page(
        request,
        "rule_editor",
        422 if errors else 200,
        section=section,
        is_new=is_new,
        typed=typed,
        shown=shown,
        defaults=Section().texts(Rules()) if not is_strategy else {},
        errors=errors,
        fault=in_force.fault,
        is_locked=is_locked,
        outcome=outcome,
    )


async def _preview_or_save(
    site: Site,
    in_force: RulesInForce,
    section: Section,
    tables: Mapping[str, Any],
    form: Mapping[str, str],
) -> dict[str, object] | None:
    """The preview to show, or None once the change is saved."""
    text = edit_rules_text(in_force.text, tables)
    tried, preview_id = check_rules(text), id_of(f"{in_force.id} {text}")
    wants_to_save = form.get("action") in ("save", "confirm_removal")
    if wants_to_save and form.get("previewed") == preview_id:
        by = new_caller().by
        await save_rules(site.bus, site.rules_source, text, based_on=in_force.id, by=by)
        return None
    if tried == in_force.rules and not in_force.fault:
        return {"is_unchanged": True}
    return {
        "id": preview_id,
        "is_outdated": wants_to_save,
        "changes": section.changes(in_force.rules, tried),
        "lost_comments": [each for each in _COMMENT.findall(in_force.text) if each not in text],
        "what_if": await site.dependencies.preview_rules(in_force.rules, tried),
    }
