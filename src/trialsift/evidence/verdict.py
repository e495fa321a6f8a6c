"""The three answers to "does the effect differ between patients?"."""

from typing import Literal, TypeAlias

Verdict: TypeAlias = Literal["differs", "suggestive", "no_evidence"]
SUGGESTIVE = 0.2


def verdict(p: float, alpha: float) -> Verdict:
    return "differs" if p <= alpha else "suggestive" if p <= SUGGESTIVE else "no_evidence"
