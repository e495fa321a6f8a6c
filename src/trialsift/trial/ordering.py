"""An order of patients and covariates that depends on their values alone.

Folds and permutations are drawn in this order, so a result cannot change with the order of the
table's rows and columns, the columns' names, or whether levels are written as codes or as labels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from pandas.util import hash_array

from trialsift.core.arrays import Floats, Ints
from trialsift.trial.columns import Column

_SYMMETRIC = 1e-6  # less asymmetry than this is rounding error


@dataclass(frozen=True)
class Arrangement:
    rows: Ints
    #: Each group's columns in their order, and with their rows in that order.
    groups: list[list[Column]]
    fingerprint: str


def arrange(
    arms: Column, outcomes: Sequence[Column], groups: Sequence[Sequence[Column]]
) -> Arrangement:
    """Arms and outcomes tell apart the columns, and the levels, that are otherwise alike."""
    anchors = [_ranks(column.values) for column in outcomes]
    anchors.append(_uncoded(arms, _mixed(anchors)))
    anchor = _mixed(anchors)

    def key(pair: tuple[Column, Floats]) -> tuple[int, int]:
        hashes = _hashes(pair[1])
        return int(hashes.sum()), int(hash_array(hashes + anchor).sum())

    ordered = [sorted(((c, _uncoded(c, anchor)) for c in group), key=key) for group in groups]
    arrays = [values for group in ordered for _, values in group] + anchors
    rows = _order_rows(arrays)
    digest = sha256()
    for values in (*arrays, *(np.nan_to_num(column.values, nan=np.inf) for column in outcomes)):
        digest.update(values[rows].astype("<f8").tobytes())
    columns = [[column.take(rows) for column, _ in group] for group in ordered]
    return Arrangement(rows, columns, digest.hexdigest())


def _ranks(values: Floats) -> Floats:
    """Counted from the shorter tail, so that neither unit nor sign matters. Missing is -1."""
    seen, ranks = ~np.isnan(values), np.full(len(values), -1.0)
    if seen.any():
        ranks[seen] = np.unique(_single(values[seen]), return_inverse=True)[1]
        centred = values[seen] - values[seen].mean()
        if centred @ np.abs(centred) < -_SYMMETRIC * (centred @ centred):
            ranks[seen] = ranks.max() - ranks[seen]
    return ranks


def _uncoded(column: Column, anchor: Ints) -> Floats:
    """The values, with missing as infinity and with levels numbered by their patients."""
    if column.levels is None and len(column.distinct) > 2:
        return np.nan_to_num(column.values, nan=np.inf)
    codes = column.codes
    signatures = np.zeros(codes.max(initial=0) + 1, np.uint64)
    np.add.at(signatures, codes, anchor)
    ranks = np.argsort(np.argsort(signatures, kind="stable"))
    return np.where(column.missing, np.inf, ranks[codes])


def _order_rows(arrays: Sequence[Floats]) -> Ints:
    """By the first array, then the second, and so on. A few of them usually settle it."""
    count = 2
    while True:
        order = np.lexsort(arrays[:count][::-1])
        tied = np.logical_and.reduce([v[order[1:]] == v[order[:-1]] for v in arrays[:count]])
        if count >= len(arrays) or not tied.any():
            return order
        count *= 4


def _mixed(arrays: Sequence[Floats]) -> Ints:
    return hash_array(
        sum(_hashes(values) * np.uint64(2 * i + 3) for i, values in enumerate(arrays))
    )


def _hashes(values: Floats) -> Ints:
    return hash_array(_single(values))


def _single(values: Floats) -> Floats:
    """Single precision forgives the last digits, which file formats round differently."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32)
