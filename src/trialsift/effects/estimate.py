"""An estimate with its standard error, on the scale where it is symmetric."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit


@dataclass(frozen=True)
class Estimate:
    """A difference, or the logarithm of a ratio. Infinite `df` means a Wald interval."""

    value: float
    se: float
    df: float = np.inf
    #: True where the likelihood has no maximum, so that a weak prior was needed.
    penalized: bool = False

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(self.df, 0.975) * self.se)

    @property
    def p(self) -> float:
        return float(2 * stdtr(self.df, -abs(self.value / self.se)))
