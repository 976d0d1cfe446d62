"""Every fact in `FACTS` goes from the market to the context, the unknowns and the fact sheet."""

import pkgutil
from importlib import import_module

import pytest
from msgspec.structs import replace

from services.committee.analysis.prepare import prepare
from services.committee.decide import build_recommendation
from shared import facts
from shared.config.rules import Rules
from shared.facts import FACTS
from shared.facts.definition import FactDefinition
from tests.builders import NOW, a_signal, built, unknown
from tests.committee.builders import said


def unknowns_and_sheet(context):
    analysis = prepare(built(a_signal("XLK"), context), Rules(), NOW)
    unknowns = "\n".join(build_recommendation(analysis).unknowns).lower()
    return unknowns, said(analysis)


def test_no_definition_is_missed_for_a_wrong_name_or_a_missing_context_field():
    modules = pkgutil.iter_modules(facts.__path__, "shared.facts.")
    values = [value for each in modules for value in vars(import_module(each.name)).values()]

    defined = {each.field for each in values if isinstance(each, FactDefinition)}

    assert defined == {each.field for each in FACTS}


@pytest.mark.parametrize("definition", FACTS, ids=lambda each: each.field)
async def test_a_fact_is_on_the_sheet_if_known_and_among_the_unknowns_if_not(desk, definition):
    for ticker in ("XLK", "SPY"):
        desk.save_bars(ticker, [100 + day % 7 for day in range(250)])

    context = await desk.context("XLK", timeframe="1w", hold="10w")

    _, sheet = unknowns_and_sheet(context)
    without = replace(context, **{definition.field: unknown("no feed")})
    unknowns, poorer = unknowns_and_sheet(without)

    assert set(sheet.values()) - set(poorer.values())
    assert f"{definition.name.lower()} unavailable: no feed" in unknowns


async def test_the_next_card_sees_a_file_of_bars_that_was_saved_again(desk):
    desk.save_bars("XLK", [100] * 30)
    desk.market = desk.source()
    first = await desk.context("XLK")
    desk.save_bars("XLK", [105] * 31)

    second = await desk.context("XLK")

    assert [each.technicals.value.close for each in (first, second)] == [100, 105]
