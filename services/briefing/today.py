"""How things stand this morning: health, the regime, the catalysts and the open cards."""

from collections.abc import Mapping, Sequence
from datetime import date, tzinfo

from services.briefing.overnight import idea_and_id
from services.briefing.text import Section, section
from shared.events.contexts import Catalyst, Fact
from shared.events.regime import Regime
from shared.formats.times import show_time
from shared.views.card import CardView
from shared.views.health import Health, health_lines
from shared.views.regime import show_regime

Catalysts = Fact[tuple[Catalyst, ...]]


def health_section(health: Health, halt_seconds: float) -> Section:
    titles = "; ".join(trouble.title for trouble in health.troubles)
    gist = f"{health.tier}, {titles}" if titles else health.tier
    latency = f"Halt latency: {1000 * halt_seconds:,.1f} ms, in a rehearsal that stores nothing"
    return section("Health", gist, [*health_lines(health)[1:], latency])


def regime_section(regime: Regime) -> Section:
    sources = f"The bias is from {regime.bias_source}, and DEFCON from {regime.defcon_source}"
    return section("Regime", show_regime(regime), [sources, *regime.warnings])


def catalysts_section(
    day: date, macro: Catalysts, held: Mapping[str, Catalysts], unasked: str | None
) -> Section:
    """`unasked` says why some held tickers were not looked up, if any were not."""
    events: list[str] = []
    lines: list[str] = []
    doubts = [unasked] if unasked else []
    for whose, fact in [*held.items(), ("", macro)]:
        for each in (each for each in fact.value or () if each.date == day):
            events.append(each.event if whose in each.event else f"{whose} {each.event}")
            impact = f", {each.impact.lower()} impact" if each.impact else ""
            lines.append(f"{events[-1]}{impact}{', which you hold' if whose else ''}")
        if fact.status != "ok":
            state = "stale" if fact.status == "stale" else "unknown"
            doubts.append(f"Events of {whose or 'the economy'} are {state}: {fact.note}")
    if doubts:
        gist = f"(partly known) {'; '.join(events)}" if events else "catalysts unknown"
    else:
        gist = "; ".join(events) or "no catalysts"
    return section("Today", gist, [*lines, *doubts])


def cards_section(cards: Sequence[CardView], zone: tzinfo) -> Section:
    tickers, lines = [], []
    for card in cards:
        if made := card.made:
            tickers.append(made.signal.ticker)
            lines.append(
                f"{idea_and_id(made.signal)}: the committee says {made.action}"
                f"{', you are watching' if card.watch else ''}, "
                f"until {show_time(made.expires_at, zone=zone)}"
            )
    return section("Open cards", f"{len(lines)}: {', '.join(tickers)}" if lines else "none", lines)
