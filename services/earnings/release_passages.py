"""Split a press release into passages, and search a long one for those that a model should see."""

import re
from collections.abc import Iterable, Sequence

from services.earnings.guidance import outlook
from shared.events.lessons import Lesson
from shared.formats.passages import Passage, best_passages, split_passages

PASSAGE_CHARS = 300  # Short, since a cited passage is printed whole.
MAX_RELEASE_CHARS = 16_000
MAX_OUTLOOK_CHARS = 7000
OPENING_CHARS = 4000

_MAX_FORECASTS = 200  # From each end, so that a huge release is still searched quickly.
_OUTLOOK_WORDS = "outlook guidance expect forecast range quarter year revenue earnings margin"
_RESULT_WORDS = (
    "revenue sales earnings diluted share margin operating income loss cash flow orders backlog "
    "dividend repurchase impairment restructuring restatement resign withdraw suspend"
)
_TABLE_ROW = re.compile(r"^(?=.* \| ).*", re.MULTILINE)
_PARAGRAPH_END = re.compile(r"\n(?![a-z|])")  # A plain text file wraps its sentences.


def split(text: str) -> list[Passage]:
    """An exhibit has a paragraph or a table row on each line. The splitter reads Markdown."""
    markdown = _PARAGRAPH_END.sub("\n\n", _TABLE_ROW.sub(r"| \g<0> |", text))
    return split_passages(markdown, PASSAGE_CHARS)


def choose(text: str, passages: Sequence[Passage], feedback: Iterable[Lesson]) -> list[Passage]:
    """Return all that fit, in order: the outlook wherever it is, the opening, then best matches."""
    starts = [" ".join(line.split()[:8]) for line in outlook(text)]
    forecasts = {*starts[:_MAX_FORECASTS], *starts[-_MAX_FORECASTS:]}
    with_outlook = [each for each in passages if any(line in each.text for line in forecasts)]
    chosen = set(best_passages(with_outlook, _OUTLOOK_WORDS, MAX_OUTLOOK_CHARS))
    chosen |= set(best_passages(passages, "", OPENING_CHARS))
    query = " ".join([_RESULT_WORDS, *(line for each in feedback for line in each.lessons)])
    room = MAX_RELEASE_CHARS - sum(len(each.text) for each in chosen)
    chosen |= set(best_passages([each for each in passages if each not in chosen], query, room))
    return sorted(chosen)
