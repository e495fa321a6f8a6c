"""How programmes that share a drug, target or indication had fared when this one began."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from trialsift.core.arrays import Ints
from trialsift.forecast.features.block import Block
from trialsift.forecast.names import KEYS, Names

HISTORY = ["id", "phase", "end", "success", "drugs", "targets", "indications", "icd_codes"]
# What an ended programme must share with this one to count in each record.
_RECORDS = {
    "drug's record": ("drugs",),
    "target's record": ("targets",),
    "indication's record": ("indications",),
    "record of the ICD-10 category": ("categories",),
    "drug's record in this disease": ("drugs", "diseases"),
    "target's record in this disease": ("targets", "diseases"),
}
# A record counts for half once it holds this many programmes.
_SHRINKAGE = 4
_NOBODY = np.empty(0, int)


def track_record_blocks(programmes: pd.DataFrame, history: pd.DataFrame) -> list[Block]:
    ended = history.dropna(subset="end").sort_values("end", kind="stable")
    success = ended["success"].to_numpy()
    passed = success * ended["phase"].fillna(0).to_numpy()
    # Programme i may know of the first known[i] rows of `ended`, and of no others.
    start = programmes["start"].to_numpy("M8[s]")
    known = np.searchsorted(ended["end"].to_numpy("M8[s]"), start)
    usual = (np.append(0, success.cumsum())[known] + 1) / (known + 2)
    own = _keys(programmes)
    holders = {kind: _positions(bags) for kind, bags in _keys(ended).items()}

    def block(label: str, kinds: Sequence[str]) -> Block:
        # Programmes with the same keys read one running record, each at its own date.
        readers = defaultdict(list)
        for i, bags in enumerate(zip(*(own[kind] for kind in kinds), strict=True)):
            if all(bags) and len(ended) and not np.isnat(start[i]):
                readers[bags].append(i)
        values = np.full((3, len(programmes)), np.nan)
        for bags, at in readers.items():
            rows = _sharing(bags, [holders[kind] for kind in kinds])
            count = np.searchsorted(rows, known[at])
            excess = np.append(0, success[rows]).cumsum()[count] - count * usual[at]
            furthest = np.maximum.accumulate(np.append(0, passed[rows]))[count]
            values[:, at] = np.log1p(count), excess / (count + _SHRINKAGE), furthest
        return Block(label, pd.DataFrame(values.T, columns=["count", "excess", "furthest"]), 0.03)

    return [block(label, kinds) for label, kinds in _RECORDS.items()]


def _keys(frame: pd.DataFrame) -> dict[str, list[Names]]:
    keys = {kind: list(map(tuple, frame[kind])) for kind in KEYS}
    categories = [tuple(sorted({code[:3] for code in codes})) for codes in frame["icd_codes"]]
    diseases = [a + b for a, b in zip(keys["indications"], categories, strict=True)]
    return keys | {"categories": categories, "diseases": diseases}


def _positions(bags: Sequence[Names]) -> dict[str, Ints]:
    positions = defaultdict(list)
    for position, keys in enumerate(bags):
        for key in keys:
            positions[key].append(position)
    return {key: np.array(rows) for key, rows in positions.items()}


def _sharing(bags: Sequence[Names], holders: Sequence[dict[str, Ints]]) -> Ints:
    """The positions, in order, that share a key with each of the bags."""
    first, *others = (
        [held.get(key, _NOBODY) for key in bag] for bag, held in zip(bags, holders, strict=True)
    )
    rows = np.unique(np.concatenate(first))
    for lists in others:  # by bisection, since a disease can hold much of the history
        rows = rows[
            np.any([at.searchsorted(rows, "right") > at.searchsorted(rows) for at in lists], 0)
        ]
    return rows
