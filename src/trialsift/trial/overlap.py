"""The check that a second trial does not hold the patients that something was learned from.

Ids are no help, since every trial numbers its patients from one. Values are compared instead.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple
from zlib import crc32

import numpy as np
from pandas.util import hash_array

from trialsift.core.arrays import Ints, Mask
from trialsift.core.documents import Frozen, document_bytes
from trialsift.core.errors import InputError
from trialsift.trial.columns import Column, cell_text, level_key

#: The file in which a system keeps the patients that its candidates were learned from.
ORIGINS = "origins.json"
_STANDARD_ERRORS = 4
# Look-alikes fall in the same arm about half the time, and the same patients always do.
_SAME_ARM = 0.8
# With fewer kinds of patient, two trials can hold the same number of each by chance.
_FEWEST_KINDS = 8


class Fingerprints(NamedTuple):
    """Per patient."""

    covariates: Ints
    outcome: Ints
    treated: Mask

    @classmethod
    def of(cls, covariates: Sequence[Column], outcome: Column, treated: Mask) -> "Fingerprints":
        mixed = np.zeros(len(treated), np.uint64)
        for column in covariates:
            mixed = hash_array(mixed + _hashes(column))
        return cls(mixed, _hashes(outcome), treated)


class Origin(Frozen):
    """The `Fingerprints` of a trial that something was learned from, over these `columns`."""

    columns: list[str]
    covariates: list[int]
    outcome: list[int]
    treated: list[bool]

    @classmethod
    def of(cls, columns: Sequence[str], patients: Fingerprints) -> "Origin":
        return cls(columns=list(columns), **{k: v.tolist() for k, v in patients._asdict().items()})

    @property
    def patients(self) -> Fingerprints:
        covariates, outcome = np.array([self.covariates, self.outcome], np.uint64)
        return Fingerprints(covariates, outcome, np.array(self.treated))


class _Origins(Frozen):
    format: Literal[1]
    trials: list[Origin]


def origins_bytes(origins: Sequence[Origin]) -> bytes:
    return document_bytes(_Origins(format=1, trials=list(origins)))


def read_origins(content: bytes) -> list[Origin]:
    try:
        return _Origins.model_validate_json(content).trials
    except ValueError as error:
        raise InputError(
            f"The earlier result's {ORIGINS}, in private/, is damaged. Run that analysis again."
        ) from error


def shared_patients(earlier: Sequence[str], now: Sequence[str]) -> int:
    """For hashes of people who have no arm: how many recur, or 0 if chance could explain it."""
    if min(len(earlier), len(now)) < 2:
        return 0
    shared, error = _shared(np.array(earlier), np.array(now))
    return int(np.isin(now, earlier).sum()) if shared > _STANDARD_ERRORS * error else 0


def refuse_overlap(earlier: Fingerprints, now: Fingerprints, origin: str) -> None:
    """`origin` ends the phrase "the patients that ...". A dozen shared patients can go unseen."""
    for with_outcome in (False, True):
        first, second = (f.covariates + f.outcome * np.uint64(with_outcome) for f in (earlier, now))
        alike = _shared(first, second)[0]
        first, second = (
            keys + f.treated.astype(np.uint64) for keys, f in ((first, earlier), (second, now))
        )
        shared, error = _shared(first, second)
        is_varied = with_outcome and len(np.unique(first)) >= _FEWEST_KINDS
        is_copy = is_varied and np.array_equal(np.sort(first), np.sort(second))
        if is_copy or shared > max(_STANDARD_ERRORS * error, _SAME_ARM * alike):
            raise _overlap_error(None if is_copy else min(shared, len(first), len(second)), origin)
    if shared := _with_their_outcomes(earlier, now):
        raise _overlap_error(shared, origin, "outcomes")


def _with_their_outcomes(earlier: Fingerprints, now: Fingerprints) -> float:
    """How many recur in any arm: a source may have had no arms, or another control."""
    alike = max(_shared(earlier.covariates, now.covariates)[0], 0)
    shared, error = _shared(*(f.covariates + f.outcome for f in (earlier, now)))
    by_chance = np.unique(now.outcome, return_counts=True)[1].max() / len(now.outcome)
    # Look-alikes have the same outlook, so their outcomes agree far more often than strangers'.
    explained = alike * by_chance**0.25
    is_clear = shared > max(explained + _STANDARD_ERRORS * error, _SAME_ARM * alike)
    return min(shared, len(earlier.outcome), len(now.outcome)) if is_clear else 0


def _overlap_error(count: float | None, origin: str, what: str = "arms") -> InputError:
    return InputError(
        f"{'All' if count is None else f'About {count:,.0f}'} of this trial's patients have the "
        f"values and {what} of the patients that {origin}. Testing a finding on the patients who "
        "suggested it proves nothing. Supply another trial, or leave those patients out with "
        "`where`."
    )


def _shared(first: Ints, second: Ints) -> tuple[float, float]:
    """Equal pairs across the trials, less the most that chance allows; and the standard error.

    By the Cauchy-Schwarz inequality, two populations match each other no more often than the
    geometric mean of how often each matches itself.
    """
    keys, codes = np.unique(np.concatenate([first, second]), return_inverse=True)
    counts = [np.bincount(part, minlength=len(keys)) for part in np.split(codes, [len(first)])]
    within = np.array([(c @ (c - 1.0) + 2) / (1 - 1 / c.sum()) for c in counts])
    chance = np.sqrt(within.prod())
    # All three counts are roughly Poisson. A small trial's own count makes `chance` unsure.
    return float(counts[0] @ counts[1] - chance), float(np.sqrt(chance + within.mean()))


def _hashes(column: Column) -> Ints:
    values = column.recoded(map(_as_number, column.levels)) if column.levels else column.values
    # Single precision forgives the last digits, which file formats round differently.
    with np.errstate(over="ignore"):
        return hash_array(np.nan_to_num(values, nan=np.inf).astype(np.float32))


def _as_number(level: str) -> float:
    """The same for a level whether it is stored as text, a number or yes/no."""
    number = Column("", np.empty(0)).find(level)
    return crc32(level_key(cell_text(level)).encode()) if number is None else number
