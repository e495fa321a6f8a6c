"""The one way work is spread over cores."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from joblib import Parallel, delayed

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def parallel_map(
    function: Callable[[Item], Answer], items: Iterable[Item], n_jobs: int
) -> list[Answer]:
    """Answers in the order of `items`. Threads suffice: the heavy work releases the GIL."""
    return Parallel(n_jobs=n_jobs, prefer="threads")(delayed(function)(item) for item in items)
