"""A second grader, written from the manual and sharing nothing with the first.

It knows no dates and no signs. It spells out the worst path that each bar allows, one
whole tick at a time, and then reads the result off that list of prices.
"""


def naive_grade(side, price, entry, stop, targets, bars, hold=10):
    """Result, R, best R, worst R, days held and the day that ended it; None while it is pending.

    `hold` is in bars, which are called days here, whatever their length.
    """
    path = [(0, price)] if price == entry else []
    may_have_left = False
    for day, bar in enumerate(bars[:hold], 1):
        opening, high, low, close = bar
        bad, good = (low, high) if side == "long" else (high, low)
        yesterday = bars[day - 2][3] if day > 1 else price
        if path:
            turns = [opening, bad, good, close]
        elif entry in ticks(yesterday, opening):
            if not is_better(side, targets[0], opening):
                return "NOT_FILLED", None, None, None, None, day
            turns = [opening, bad, good, close]
        elif entry in ticks(opening, bad):
            turns = [entry, bad, close]  # The good end of the bar was before the fill.
            may_have_left = not is_better(side, targets[0], good)
        elif entry in ticks(opening, good):
            turns = [entry, bad, good, close]
        else:
            continue
        for leg in range(len(turns) - 1):
            path += [(day, tick) for tick in ticks(turns[leg], turns[leg + 1])]
    if not path:
        return ("NOT_FILLED", None, None, None, None, hold) if len(bars) >= hold else None

    never = len(path)
    prices = [tick for _, tick in path]
    stopped = next((n for n, p in enumerate(prices) if not is_better(side, p, stop)), never)
    hits = [
        next((n for n, p in enumerate(prices) if not is_better(side, target, p)), never)
        for target in targets
    ]
    end = min(stopped, hits[-1])
    if end == never and len(bars) < hold:
        return None
    if hits[0] < stopped:
        result, out = "BIG_WIN" if len(hits) == 2 and hits[1] < stopped else "WIN", hits[0]
    else:
        result, out = ("LOSS", stopped) if stopped < never else ("EXPIRED", never - 1)
    gains = [p - prices[0] if side == "long" else prices[0] - p for p in prices[: end + 1]]
    gain = min(gains[out], abs(targets[0] - prices[0])) if may_have_left else gains[out]
    r, best, worst = (round(g / abs(entry - stop), 4) for g in (gain, max(gains), min(gains)))
    return result, r, best, worst, path[out][0] - path[0][0], path[min(end, never - 1)][0]


def ticks(start, end):
    return range(start, end + 1) if start <= end else range(start, end - 1, -1)


def is_better(side, price, than):
    return price > than if side == "long" else price < than
