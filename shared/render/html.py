"""The template environment that the desk's pages and the report share."""

import jinja2

from shared.formats.names import plain_name, plain_text
from shared.formats.numbers import show_number, show_usd
from shared.formats.text import capital, counted, printable
from shared.formats.times import show_date
from shared.render import plots
from shared.trading.levels import side_of
from shared.views import (
    option_grade_text,
    real_dollars_text,
    scorecard_findings,
    scorecard_numbers,
    scorecard_options,
    scorecard_sections,
    scorecard_strategies,
)
from shared.views.scorecard_headline import headline
from shared.views.signal_state import state_name


def environment(*packages: str) -> jinja2.Environment:
    """Auto-escaped, with the `templates` folders of these packages and of this one."""
    templates = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (*packages, "shared.render"))]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.globals |= {
        "findings": scorecard_findings,
        "headline": headline,
        "numbers": scorecard_numbers,
        "option_grade_text": option_grade_text,
        "options": scorecard_options,
        "plots": plots,
        "real": real_dollars_text,
        "sections": scorecard_sections,
        "strategies": scorecard_strategies,
    }
    templates.filters |= {
        "capital": capital,
        "counted": counted,
        "date": show_date,
        "number": show_number,
        "plain_name": plain_name,
        "plain_text": plain_text,
        "side_of": side_of,
        "state_name": state_name,
        "usd": show_usd,
    }
    return templates
