from tests.committee.option_builders import card


def test_a_recommendation_stores_only_the_contracts_that_it_proposes():
    made = card()

    structures = [each.structure for each in made.options.candidates]
    legs = {leg for each in structures for leg in (each.long, each.short) if leg}
    assert set(made.context.chain.value.contracts) == legs != set()
