"""Detects a likely stock split in unadjusted bars."""

MIN_SPLIT_RATIO = 1.4  # No smaller gap is taken for a split by its size alone.
SMALL_SPLIT_GAP = 1.07  # The least that a close is over the next open, in an 11-for-10 split.

_SMALL_SPLITS = (11 / 10, 6 / 5, 5 / 4, 4 / 3)


def is_like_a_split(close: float, opening: float) -> bool:
    """Near 3-for-2, 2-for-1 or 5-for-2, or beyond them. A crash of that size looks the same."""
    ratio = close / opening if close > opening else opening / close
    if ratio <= MIN_SPLIT_RATIO:
        return False
    return ratio > 2.7 or any(abs(ratio / each - 1) < 0.06 for each in (1.5, 2, 2.5))


def is_like_a_small_split(close: float, opening: float, tolerance: float = 0.025) -> bool:
    """Near a split of under 3-for-2. Real gaps of that size are common, so this proves nothing."""
    return any(abs(close / opening / each - 1) <= tolerance for each in _SMALL_SPLITS)
