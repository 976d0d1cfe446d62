"""The fact sheet's lines on the kind of trade, and on the gaps in the data that bear on it."""

from collections.abc import Iterator

from services.committee.analysis.missing_data import key_gaps
from services.committee.analysis.prepare import Analysis
from shared.formats.text import join_words
from shared.formats.times import show_time
from shared.llm.untrusted_text import data
from shared.trading.holding import show_hold


def trade_lines(analysis: Analysis) -> Iterator[str]:
    evaluation, signal = analysis.evaluation, analysis.evaluation.signal
    parts = [data(signal.strategy_name, 60), f"{signal.style} style"]
    if evaluation.trades_against_bias:
        parts.append("the trader lets it trade against the market bias")
    parts.append(f"held for {show_hold(evaluation.hold)}, until {show_time(evaluation.hold_ends)}")
    yield f"Strategy [rules]: {'; '.join(parts)}"
    yield f"Gaps that bear on this trade [code]: {join_words(key_gaps(analysis.gaps)) or 'none'}"
