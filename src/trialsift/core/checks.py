"""Checks of the numbers that a caller passes as settings."""

from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

from trialsift.core.errors import InputError


def check_whole(name: str, value: Any, least: int, most: float = inf) -> None:
    _check(name, value, Integral, "a whole number", least, most)


def check_number(name: str, value: Any, least: float, most: float = inf) -> None:
    _check(name, value, Real, "a number", least, most)


def workers(n_jobs: Any) -> int:
    """A caller's `n_jobs` for `parallel_map`: None and -1 stand for one per core."""
    if n_jobs in (None, -1):
        return -1
    check_whole("n_jobs", n_jobs, 1)
    return int(n_jobs)


def _check(name: str, value: Any, kind: type, what: str, least: float, most: float) -> None:
    is_kind = isinstance(value, kind)
    if not (is_kind and least <= value <= most and isfinite(value)):
        limits = f"from {least:,} to {most:,}" if most < inf else f"of at least {least:,}"
        raise InputError(f"`{name}` must be {what} {limits}; got {value!r}.")
