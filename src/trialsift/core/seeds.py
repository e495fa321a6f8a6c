"""Random streams that depend on the seed and their purpose, never on the order of work."""

from zlib import crc32

import numpy as np


def stream(seed: int, purpose: str, index: int = 0) -> np.random.Generator:
    return np.random.default_rng([seed, crc32(purpose.encode()), index])
