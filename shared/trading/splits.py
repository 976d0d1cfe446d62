"""Detects a likely stock split in unadjusted bars."""

MIN_SPLIT_RATIO = 1.4  # No smaller gap is taken for a split.


def is_like_a_split(close: float, opening: float) -> bool:
    """Near 3-for-2, 2-for-1 or 5-for-2, or beyond them. A crash of that size looks the same."""
    ratio = close / opening if close > opening else opening / close
    if ratio <= MIN_SPLIT_RATIO:
        return False
    return ratio > 2.7 or any(abs(ratio / each - 1) < 0.06 for each in (1.5, 2, 2.5))
