"""The manual is up to date with the code, and its links lead somewhere."""

import re

import pytest

from ops.update_docs import BLANK, PAGES, ROOT, updated
from services.cli.doctor_checks.setting_names import NAMES

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_the_generated_parts_are_up_to_date(page):
    text = page.read_text("utf-8")

    assert text == updated(text), "run: python -m ops.update_docs"
    assert f"| {BLANK} |" not in text


@each_page
def test_every_relative_link_and_anchor_resolves(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page

        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_an_update_corrects_what_the_code_knows_and_keeps_what_was_written_by_hand():
    page = updated(
        "Under <!--CALM_VIX-->99.\n\n<!-- generated: rules -->\n| Key | Default | Meaning |\n"
        "|---|---|---|\n| `gates.gone` | `1` | Old |\n| `gates.daily_cap` | `1` | Mine |\n"
    )

    assert "-->15.\n" in page
    assert "| `gates.daily_cap` | `20` | Mine |\n" in page
    assert f"| `gates.min_score` | `60` | {BLANK} |\n" in page
    assert "gates.gone" not in page


def test_the_manual_names_every_setting_and_no_other():
    pages = prose(ROOT / "docs/reference/settings.md") + prose(ROOT / "docs/deploy.md")
    documented = set(re.findall(r"`([A-Z]+_[A-Z_]+)`", pages))

    assert {name for name in NAMES if not name.startswith("COMMITTEE_LLM_")} <= documented
    assert documented <= set(NAMES)
