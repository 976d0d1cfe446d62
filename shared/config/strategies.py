"""The built-in entries of `[strategies]`, and the checks that span several keys or entries."""

from shared.config.rules import StrategyRules

FALLBACK = "custom"  # The entry for every alert that no other entry claims.


def _pre_qualified(label: str) -> StrategyRules:
    return StrategyRules(label=label, pre_qualified=True, against_bias=True)


BUILT_IN = {
    "cta_scanner": StrategyRules(needs_score=True),
    "sniper": _pre_qualified("Sniper"),
    "scout_early_warning": _pre_qualified("Scout"),
    "exhaustion": _pre_qualified("Exhaustion"),
    "whale_hunter": StrategyRules(needs_screenshot=True),
    "whale_flow_confirmed": _pre_qualified("confirmed whale flow"),
    "ict": StrategyRules(
        scored_by="confidence", needs_score=True, duplicates_by_timeframe=True, expire_candles=0.5
    ),
    FALLBACK: StrategyRules(needs_score=False),
}


def fold_name(name: str) -> str:
    """The form in which names are compared: without regard to case or spacing."""
    return " ".join(name.casefold().split())


def names_of(name: str, entry: StrategyRules) -> set[str]:
    """The folded names that an entry claims. A built-in's own name is an alert type instead."""
    own = () if fold_name(name) in BUILT_IN else (name,)
    return {fold_name(each) for each in (*own, *entry.names)}
