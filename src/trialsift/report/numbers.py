"""Numbers as a reader expects them."""

import math
from collections.abc import Mapping
from typing import Any

_KEYS = ("estimate", "low", "high")


def decimals(interval: Mapping[str, Any]) -> int:
    """Enough to show two digits of the interval's width."""
    width = interval["high"] - interval["low"]
    return min(max(0, 1 - math.floor(math.log10(width / 2))), 12) if width > 0 else 2


def fixed(value: float, places: int) -> str:
    return f"{round(value, places) + 0.0:,.{places}f}"


def ratio(value: float) -> str:
    return f"{value:.2g}" if value < 0.01 else fixed(value, 2 if value < 10 else int(value < 100))


def plain(value: float) -> str:
    """About three significant digits, without an exponent."""
    return fixed(value, min(max(0, 2 - math.floor(math.log10(abs(value)))), 12)) if value else "0"


def parts(interval: Mapping[str, Any], is_ratio: bool, factor: float = 1) -> tuple[str, str]:
    """The estimate, and its limits."""
    scaled = {key: interval[key] * factor for key in _KEYS}
    places = decimals(scaled)
    estimate, low, high = (ratio(v) if is_ratio else fixed(v, places) for v in scaled.values())
    return estimate, f"{low} to {high}"


def interval(found: Mapping[str, Any] | None, is_ratio: bool = False, factor: float = 1) -> str:
    return "not estimable" if found is None else "{} ({})".format(*parts(found, is_ratio, factor))


def score(found: Mapping[str, float] | None, places: int = 3) -> str:
    """An AUC or the like with its interval, to the same places however wide that is."""
    if found is None:
        return "not estimable"
    return "{} ({} to {})".format(*(fixed(found[key], places) for key in _KEYS))


def p_value(p: float, resampled: bool = False) -> str:
    """A resampled p-value is never below one in the number of resamples, so it is a bound."""
    if p < 0.001:
        return "≤ 0.001" if resampled else "< 0.001"
    return f"= {p:.3f}" if p < 0.1 or abs(p - 0.2) < 0.005 else f"= {p:.2f}"


def percent(share: float) -> str:
    return f"{100 * share:.1f}%" if 0 < share < 0.1 else f"{100 * share:.0f}%"
