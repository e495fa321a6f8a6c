"""Cross-fitting: who is held out of each fit, and what a held-out prediction is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from trialsift.core.arrays import Floats, Mask
from trialsift.core.seeds import stream
from trialsift.effects.endpoint import WorkingFit

_FOLDS = 5
#: A learner must raise the held-out log-likelihood by about this much to be worth its noise.
WORTHWHILE_GAIN = 1.0


@dataclass(frozen=True)
class Folds:
    held_out: list[Mask]

    @classmethod
    def draw(cls, n: int, seed: int) -> "Folds":
        """Small trials average several splits, which steadies them from seed to seed."""
        repeats = 3 if n <= 300 else 2 if n <= 3000 else 1
        splits = [stream(seed, "folds", i).permutation(n) % _FOLDS for i in range(repeats)]
        return cls([split == fold for split in splits for fold in range(_FOLDS)])

    def pooled(self, predictions: Sequence[Floats]) -> Floats:
        """Each patient's average prediction, given each fit's predictions for its held-out rows."""
        total = np.zeros((len(self.held_out[0]), *predictions[0].shape[1:]))
        for prediction, rows in zip(predictions, self.held_out, strict=True):
            total[rows] += prediction
        return total * _FOLDS / len(self.held_out)


def gain(prediction: Floats, fit: WorkingFit) -> Floats:
    """Roughly, the log-likelihood that each column would add with its best positive weight."""
    centred = prediction - np.average(prediction, axis=0, weights=fit.information)
    dispersion = fit.residual @ fit.residual / fit.information.sum()
    information = np.maximum(fit.information @ centred**2, 1e-12)
    return np.maximum(fit.residual @ centred, 0) ** 2 / (2 * dispersion * information)
