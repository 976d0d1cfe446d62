"""The ids that a study's reply may cite."""

import pytest

from services.earnings.reply_types import PredictionReply, Review
from shared.llm.reply_schema import schema_of


@pytest.mark.parametrize(
    ("kind", "count", "enums"), [(PredictionReply, 240, 1), (Review, 150, 5), (Review, 201, 0)]
)
def test_a_schema_lists_every_id_or_none_within_the_providers_limit(kind, count, enums):
    ids = [f"p{number}" for number in range(count)]

    schema = str(schema_of(kind, ids))

    assert (schema.count(str(ids)), schema.count("'p0'")) == (enums, enums)
