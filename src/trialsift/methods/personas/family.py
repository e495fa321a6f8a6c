"""How deep to search, and how much prior weight each depth gets."""

from collections.abc import Sequence
from math import comb

from trialsift.core.errors import InputError
from trialsift.evidence.grid import GridFamily, Growth, Tier
from trialsift.methods.personas.conditions import axes_of
from trialsift.trial.columns import Column

NAME = "personas"
_PRIOR_BY_DEPTH = (0.25, 0.25, 0.08, 0.02)
_CHEAP_TRIPLES = 300  # sets of three variables: up to 13 covariates
_MOST_SETS = 5_000_000
_PARENTS = 4


def personas(covariates: Sequence[Column], depth: int | None = None) -> GridFamily:
    """Every rule of up to `depth` variables.

    By default that is three where it is cheap, and otherwise two, with the best pairs of each
    resample grown by a third.
    """
    count = len(covariates)
    grown = depth is None and comb(count, 3) > _CHEAP_TRIPLES
    depth = min(depth or (2 if grown else 3), count)
    if comb(count, depth) > _MOST_SETS:
        raise InputError(
            f"{count:,} covariates make {comb(count, depth):,} sets of {depth}, and the search "
            f"takes at most {_MOST_SETS:,}. Lower `depth` or name fewer covariates."
        )
    by_depth = zip(*map(axes_of, covariates), strict=True)
    tiers = [
        Tier(axes, d, prior)
        for d, axes, prior in zip(range(1, depth + 1), by_depth, _PRIOR_BY_DEPTH, strict=False)
    ]
    growth = Growth(_PARENTS, _PRIOR_BY_DEPTH[depth]) if grown else None
    return GridFamily(NAME, sum(_PRIOR_BY_DEPTH[: depth + grown]), tiers, growth)
