"""Which structures are sound, and which of those are best."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from shared.config.rules import OptionRules
from shared.options.structures import Position
from shared.options.timing import Movement, Trade, decayed_until, odds_of
from shared.trading.hours import new_york_date

BEST = 3
MIN_GAIN_USD = 1.0
MIN_GAIN = 0.01  # Of the worst case. A smaller gain is within the model's error.
MIN_REWARD = 0.25  # Dollars at the target for each dollar lost at the stop.
FAIR_REWARD = 1
MAX_DOUBT = 0.1  # The share of a gain that may depend on the hour or the size of a report.
GAP_WEIGHT = 0.05  # How much the worst case counts as a loss, since a price can gap past a stop.
MIN_TIME_WEIGHT = 0.1
# Two structures of one kind are different choices if they are this far apart in delta or in life.
OTHER_DELTA = 0.15
OTHER_LIFE = 2  # Times as long.


def time_weight(trade: Trade, movement: Movement) -> float:
    """How much the cost of waiting counts: as much as the stop, unless it is far less likely."""
    odds = odds_of(trade, movement)
    return max(2 * odds.neither / odds.stop, MIN_TIME_WEIGHT) if odds.stop > 2 * odds.neither else 1


@dataclass(frozen=True)
class Judge:
    trade: Trade
    rules: OptionRules
    valued_at: datetime
    stopped_at: float  # The stop, or a gap past it.
    time_weight: float

    def gain(self, position: Position) -> float:
        return position.profit_usd(self.trade.target, self.valued_at)

    def loss(self, position: Position) -> float:
        return -position.profit_usd(self.stopped_at, self.valued_at)

    def reward(self, position: Position) -> float:
        """Rounded as it is shown. Only for one that `pays`, which loses at the stop."""
        return round(self.gain(position) / max(self.loss(position), 0.01), 1)

    def score(self, position: Position) -> float:
        """The gain at the target, over what the stop, the wait and a gap would cost.

        Gain over loss alone would pick cheap options, which lose most when nothing happens.
        """
        trade, loss = self.trade, self.loss(position)
        if position.kind == "credit_spread":  # It loses most at a stop that comes at once.
            loss = max(loss, -position.profit_usd(trade.stop, trade.starts))
        waiting = max(-position.profit_usd(trade.entry, self.latest(position)), 0)
        cost = max(loss, 0) + self.time_weight * waiting + GAP_WEIGHT * position.max_loss_usd
        return self.gain(position) / cost

    def latest(self, position: Position) -> datetime:
        """The end of the hold, or later if options decay faster than the calendar until then."""
        return decayed_until(self.trade.starts, self.trade.ends, position.long.settles)

    def is_sound(self, position: Position) -> bool:
        return self.pays(position) and self.always_gains(position) and self.is_allowed(position)

    def pays(self, position: Position) -> bool:
        gain, at_stop = self.gain(position), position.profit_usd(self.trade.stop, self.valued_at)
        is_enough = gain >= max(least_gain(position), MIN_REWARD * self.loss(position))
        return is_enough and at_stop < 0  # A gain at the stop would rest on the exit's time alone.

    def always_gains(self, position: Position) -> bool:
        return self.worst_at_target(position)[0] >= least_gain(position)

    def worst_at_target(self, position: Position) -> tuple[float, datetime]:
        """The least that it makes at the target, however soon or late that comes, and when."""
        trade, report = self.trade, position.long.report
        times = [trade.starts, trade.ends, self.latest(position)]
        if report and trade.starts < report.at < trade.ends:
            times.append(report.at)
        return min((position.profit_usd(trade.target, at), at) for at in times)

    def is_allowed(self, position: Position) -> bool:
        delta = round(abs(position.main.greeks(self.trade).delta), 2)
        is_in_range = self.rules.min_delta <= delta <= self.rules.max_delta
        return is_in_range and not self._counts_on_early_decay(position)

    def _counts_on_early_decay(self, position: Position) -> bool:
        """Whether its gain is partly a report's premium, which may still be whole at the exit."""
        report = position.long.report
        if position.short is None or report is None or report.out_by <= self.valued_at:
            return False
        latest = report._replace(at=report.out_by, is_measured=True)
        long, short = (replace(leg, report=latest) for leg, _ in position.legs)
        gain = self.gain(position)
        return gain - self.gain(replace(position, long=long, short=short)) > MAX_DOUBT * abs(gain)


def least_gain(position: Position) -> float:
    return max(MIN_GAIN_USD, MIN_GAIN * position.max_loss_usd)


def best_different(candidates: Iterable[Position], judge: Judge) -> list[Position]:
    """The best of each kind, and then the best that differ from those in delta or in life."""
    ranked = sorted(filter(judge.pays, candidates), key=judge.score, reverse=True)
    if (first := next(filter(judge.is_sound, ranked), None)) is None:
        return []
    # A Take can name any of them, so none may be a poor trade beside a good first choice.
    least = min(judge.reward(first), FAIR_REWARD)
    others = ranked[ranked.index(first) + 1 :]
    best = [first]
    for is_same in (_is_same_kind, _is_alike):
        for each in others:
            is_new = len(best) < BEST and not any(is_same(each, other) for other in best)
            if is_new and judge.reward(each) >= least and judge.is_sound(each):
                best.append(each)
    return sorted(best, key=ranked.index)


def _is_same_kind(one: Position, other: Position) -> bool:
    return one.kind == other.kind


def _is_alike(one: Position, other: Position) -> bool:
    today = new_york_date(one.long.quoted.at)
    shorter, longer = sorted((each.long.contract.expiry - today).days for each in (one, other))
    is_as_long = longer == shorter or longer < OTHER_LIFE * shorter
    is_as_deep = abs(one.main.delta - other.main.delta) < OTHER_DELTA
    return one.kind == other.kind and is_as_long and is_as_deep
