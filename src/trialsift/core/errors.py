"""The project's exceptions, and the phrases their messages share."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class TrialsiftError(Exception):
    """Base of every error that trialsift raises on purpose."""


class InputError(TrialsiftError, ValueError):
    """The data or settings cannot be used. The message names the cause and the remedy."""


class AnalysisError(TrialsiftError, RuntimeError):
    """A computation failed on valid input, so there is no verdict."""


def listing(items: Iterable[Any], most: int = 6) -> str:
    """The first few items, and how many more there are."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def quoted(items: Iterable[Any], most: int = 6) -> str:
    return listing((f'"{item}"' for item in items), most)


def in_rows(labels: Iterable[Any]) -> str:
    rows = list(labels)
    return f"in row{'s' * (len(rows) > 1)} {listing(rows)}"


def suggestion(wrong: Any, choices: Iterable[Any]) -> str:
    """A sentence offering the nearest choice, or the choices when none is near."""
    by_key = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(wrong).casefold(), by_key, n=1)
    if nearest:
        return f'Did you mean "{by_key[nearest[0]]}"?'
    return f"Choose from {quoted(by_key.values(), 12)}."
