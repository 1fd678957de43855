"""Small helpers for sentences and for ordering ids."""

import re
from collections.abc import Iterable


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def listing(words: Iterable[str], most: int = 8) -> str:
    """'a, b and c', cut short after `most` words."""
    items = list(words)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def natural(label: str) -> str:
    """A sort key that puts T2 before T10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())


def decimal(value: float | None, places: int = 3) -> str:
    return "" if value is None else f"{value:.{places}f}"


def probability(p_tumor: float | None) -> str:
    """Never 0.00 or 1.00, which would claim certainty."""
    if p_tumor is None:
        return "no call"
    return "<0.01" if p_tumor < 0.005 else ">0.99" if p_tumor >= 0.995 else decimal(p_tumor, 2)
