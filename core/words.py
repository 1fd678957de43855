"""Small helpers for sentences and for ordering ids."""

import math
import re
from collections.abc import Iterable


def count(number: int, singular: str, plural: str = "") -> str:
    return f"{number:,} {singular if number == 1 else plural or singular + 's'}"


def listing(words: Iterable[str], most: int = 8) -> str:
    """Join words as "a, b and c", cut short after `most` of them."""
    items = list(words)
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalized(words: str) -> str:
    """Return the words with a capital first, and the rest as they are."""
    return words[:1].upper() + words[1:]


def short(label: str, most: int = 22) -> str:
    return label if len(label) <= most else f"{label[: most // 2]}…{label[-most // 2 + 1 :]}"


def natural(label: str) -> str:
    """Return a sort key that puts T2 before T10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), label.casefold())


def decimal(value: float | None, places: int = 3) -> str:
    return "" if value is None else f"{value:.{places}f}"


def probability(p_tumor: float | None) -> str:
    """Format a probability, but never as 0.00 or 1.00, which would claim certainty."""
    if p_tumor is None:
        return "indeterminate"
    return "<0.01" if p_tumor < 0.005 else ">0.99" if p_tumor >= 0.995 else decimal(p_tumor, 2)


def rounded_down_mm(distance_um: float, error_um: float) -> tuple[float, float]:
    """Return a distance in whole steps that are no finer than its error, and that step.

    It is rounded down, so that 1.96 mm does not read as a guideline's 2 mm.
    """
    step_um = next((step for step in (100, 200, 500) if step >= error_um), 0)
    step_um = step_um or 1000 * math.ceil(error_um / 1000)
    return round(distance_um, 6) // step_um * step_um / 1000, step_um / 1000


def millimeters(distance_um: float, error_um: float) -> str:
    mm, step_mm = rounded_down_mm(distance_um, error_um)
    return f"{mm:.{0 if step_mm >= 1 else 1}f} mm" if mm else f"under {step_mm:g} mm"
