"""Which events on a calendar matter most."""

import re

from shared.events.contexts import Catalyst

_HIGH = re.compile(r"(very )?high|critical|red\b", re.IGNORECASE)
_LOWER = re.compile(r"med|moderate|low|holiday|non|orange|yellow|gr[ae]y", re.IGNORECASE)

# The releases that move a whole market, as Yahoo, ForexFactory and the agencies name them.
_RELEASE = re.compile(
    r"\b(CPI|consumer prices?( index)?|inflation rate|PCE|personal income and outlays"
    r"|NFP|non[- ]?farm (payrolls?|employment)|jobs report|employment situation"
    r"|GDP|gross domestic product"
    r"|FOMC|fed(eral)? funds|fed (interest|rate|decision|meeting)|rate decision)\b"
    r"|^(US )?(payrolls|non[- ]?farm)$",
    re.IGNORECASE,
)
# Events that carry a release's name and are something else.
_NOT_THE_RELEASE = re.compile(
    # Estimates of it, and series derived from it.
    r"now(cast)?\b|nowcast|\b(forecasts?|fcst|expectations?|expected|survey|svy|tracker|tracking"
    r"|median|trimmed|trim|sticky|weighted|common|benchmark|annual revisions?|futures|effective"
    # Regional figures, and those of private firms and institutes.
    r"|cleveland|atlanta|dallas|(ny|new york|chicago|philly|philadelphia|richmond) fed|tokyo"
    r"|regional|by (state|county|industry)|ADP|NIESR|truflation"
    # Talk about it.
    r"|speaks?|speech|remarks|testifies|testimony|member|interview|preview|blackout)\b"
    r"|(/|\bto[- ]|\bof )GDP",  # A ratio, such as debt to GDP.
    re.IGNORECASE,
)


def is_high_impact(event: Catalyst) -> bool:
    """By the calendar's rating if it is a word, since scales of numbers differ; else by name."""
    rating = (event.impact or "").strip()
    if _HIGH.match(rating):
        return True
    if _LOWER.match(rating):
        return False
    return bool(_RELEASE.search(event.event)) and not _NOT_THE_RELEASE.search(event.event)
