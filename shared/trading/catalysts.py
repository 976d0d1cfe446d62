"""Picks out the high-impact events in an economic calendar."""

import re
from collections.abc import Iterable

from shared.events.contexts import Catalyst

_HIGH = re.compile(r"(very )?high|critical|red\b", re.IGNORECASE)
_LOWER = re.compile(r"med|moderate|low|holiday|non|orange|yellow|gr[ae]y", re.IGNORECASE)

# The releases that move a whole market, as Yahoo, ForexFactory and the agencies name them.
_RELEASE = re.compile(
    r"\b(?:(?P<cpi>CPI|consumer prices?( index)?|inflation rate)"
    r"|(?P<pce>PCE|personal income and outlays)"
    r"|(?P<jobs>NFP|non[- ]?farm (payrolls?|employment)|jobs report|employment situation"
    r"|^(US )?(payrolls|non[- ]?farm)$)"
    r"|(?P<gdp>GDP|gross domestic product)"
    r"|(?P<rates>FOMC|fed(eral)? funds|fed (interest|rate|decision|meeting)|rate decision))\b",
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
    r"|(/|\bto[- ]|(%|percent|share) of )GDP",  # A ratio, such as debt to GDP.
    re.IGNORECASE,
)
_CONSENSUS = re.compile(r"\b(forecast|fcst|expected)\W+\d", re.IGNORECASE)  # CPI (expected 3.1%).
_AND = re.compile(r" (?:and|then|[+&]) |;", re.IGNORECASE)  # FOMC decision and Powell's remarks.


def is_high_impact(event: Catalyst) -> bool:
    """By the calendar's rating if it is a word, since scales of numbers differ; else by name."""
    rating = (event.impact or "").strip()
    if _HIGH.match(rating):
        return True
    if _LOWER.match(rating):
        return False
    name = _CONSENSUS.sub("", event.event)
    parts = (name, _AND.split(name)[0])
    return any(_RELEASE.search(part) and not _NOT_THE_RELEASE.search(part) for part in parts)


def high_impact_releases(events: Iterable[Catalyst]) -> list[Catalyst]:
    """The high-impact events, with one series of each release ahead of all the rest.

    A calendar lists CPI four times over, which must not crowd out the next day's FOMC.
    """
    firsts: dict[object, Catalyst] = {}
    others = []
    for event in filter(is_high_impact, events):
        release = _RELEASE.search(event.event)
        if release and (event.date, release.lastgroup) not in firsts:
            firsts[event.date, release.lastgroup] = event
        else:
            others.append(event)
    return [*firsts.values(), *others]
