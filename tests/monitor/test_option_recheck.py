import asyncio
from datetime import timedelta

import pytest
from msgspec.structs import replace

from services.approvals.worker import worker as approvals
from shared.config.rules import Rules
from shared.events.decisions import DecisionMade
from shared.market.source import ContractQuote
from shared.options.contracts import read_occ_symbol
from tests.approvals.cards import click
from tests.builders import NOW
from tests.context.cards import Tape
from tests.option_cards import option_card
from tests.support import arrival

PUTS = {"SPY260320P00598000": (1.0, 1.1), "SPY260320P00600000": (1.95, 2.05)}


class OptionTape(Tape):
    """With no option quotes, it never answers for them."""

    def __init__(self, options, age=timedelta(0)):
        super().__init__(SPY=600.3)
        self.options, self.age = options, age

    async def contract_quotes(self, wanted, as_of):
        if not self.options:
            await asyncio.Event().wait()
        return {
            symbol: ContractQuote(
                replace(read_occ_symbol(symbol), bid=bid, ask=ask), as_of - self.age
            )
            for symbol, (bid, ask) in self.options.items()
            if symbol in {each.symbol for each in wanted}
        }


@pytest.mark.parametrize(
    ("market", "choice", "words"),
    [
        (OptionTape(PUTS), 3, "The option is 0.85 credit (Yahoo"),
        (OptionTape(PUTS), 2, "unchecked: SPY260320C00604000 has no bid and ask"),
        (OptionTape(PUTS, timedelta(hours=1)), 3, "unchecked: the last quote is 60m old"),
        (OptionTape({}), 3, "unchecked: no answer within 0.35 s"),
    ],
)
async def test_a_take_checks_the_order_that_it_names_and_the_underlying(
    real_bus, start, start_monitor, market, choice, words
):
    await real_bus.append(option_card())
    await start_monitor(market)
    await start(real_bus, approvals(Rules()))

    await real_bus.append(click(at=NOW - timedelta(seconds=0.5), choice=choice))

    (made,) = await arrival(real_bus, DecisionMade)
    assert words in made.reply
    assert made.recheck.price == 600.3
