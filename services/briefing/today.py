"""Sections on the current state: health, the regime, today's catalysts and the open cards."""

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
    titles = "; ".join(problem.title for problem in health.problems)
    gist = f"{health.tier}, {titles}" if titles else health.tier
    latency = f"Halt latency: {1000 * halt_seconds:,.1f} ms, measured without halting"
    return section("Health", gist, [*health_lines(health)[1:], latency])


def regime_section(regime: Regime) -> Section:
    sources = f"The bias is from {regime.bias_source}, and DEFCON from {regime.defcon_source}"
    return section("Regime", show_regime(regime), [sources, *regime.warnings])


def catalysts_section(
    day: date, macro: Catalysts, held: Mapping[str, Catalysts], skipped: str | None
) -> Section:
    """`skipped` says why some held tickers were not looked up, if any were not."""
    events: list[str] = []
    lines: list[str] = []
    caveats = [skipped] if skipped else []
    for ticker, fact in [*held.items(), ("", macro)]:
        for each in (each for each in fact.value or () if each.date == day):
            events.append(each.event if ticker in each.event else f"{ticker} {each.event}")
            impact = f", {each.impact.lower()} impact" if each.impact else ""
            lines.append(f"{events[-1]}{impact}{', which you hold' if ticker else ''}")
        if fact.status != "ok":
            state = "stale" if fact.status == "stale" else "unknown"
            caveats.append(f"Events of {ticker or 'the economy'} are {state}: {fact.note}")
    if caveats:
        gist = f"(partly known) {'; '.join(events)}" if events else "catalysts unknown"
    else:
        gist = "; ".join(events) or "no catalysts"
    return section("Today", gist, [*lines, *caveats])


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
