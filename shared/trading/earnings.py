"""The timing of an earnings release relative to the trading session."""

from datetime import datetime

from shared.events.earnings_studies import Timing
from shared.trading.hours import new_york_date, session


def timing_of(accepted_at: datetime) -> Timing:
    today = session(new_york_date(accepted_at))
    if today is None:
        return "closed_day"
    if accepted_at < today.opens:
        return "before_open"
    return "during_day" if accepted_at < today.closes else "after_close"
