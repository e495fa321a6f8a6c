"""An order of patients and covariates that depends on their values alone.

Folds and permutations are drawn in this order, so neither the order of the table's rows and
columns nor the columns' names can change a result.
"""

from collections.abc import Sequence
from hashlib import sha256

import numpy as np
from pandas.util import hash_array

from trialsift.core.arrays import Floats, Ints
from trialsift.trial.columns import Column


def order_columns(columns: Sequence[Column], anchors: Sequence[Floats]) -> list[Column]:
    """Sort by content. `anchors` (arm, outcome) separate columns that hold the same values."""
    anchor = sum((_hashes(values) * np.uint64(2 * i + 3) for i, values in enumerate(anchors)), 0)

    def key(column: Column) -> tuple[int, int]:
        hashes = _hashes(column.values)
        return int(hashes.sum()), int(hash_array(hashes + anchor).sum())

    return sorted(columns, key=key)


def order_rows(arrays: Sequence[Floats]) -> Ints:
    """Sort by the first array, then the second, and so on."""
    return np.lexsort([np.nan_to_num(values, nan=np.inf) for values in reversed(arrays)])


def fingerprint(arrays: Sequence[Floats]) -> str:
    digest = sha256()
    for values in arrays:
        digest.update(np.nan_to_num(values, nan=np.inf).astype("<f8").tobytes())
    return digest.hexdigest()


def _hashes(values: Floats) -> Ints:
    # Single precision forgives the last digits, which file formats round differently.
    with np.errstate(over="ignore"):
        return hash_array(np.nan_to_num(values, nan=np.inf).astype(np.float32))
