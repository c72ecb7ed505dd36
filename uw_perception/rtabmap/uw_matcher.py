"""For RTAB-Map's PyMatcher/Path."""

import numpy as np

from uw_perception import Matcher
from uw_perception.arrays import Array, Floats
from uw_perception.results import Features

_match: Matcher


def init(dim: int, threshold: float, iterations: int, cuda: int, model: str) -> None:
    global _match
    _match = Matcher(min_match_score=threshold, backend="auto" if cuda else "cpu")


def match(k0: Floats, k1: Floats, s0: Floats, s1: Floats, d0: Floats, d1: Floats, width: int, height: int) -> Array:
    """Rows (M, 2) of the query and the train points, as int32: RTAB-Map misreads uint64."""
    first, second = (Features(k, s.clip(1e-3, 1), d, (width, height)) for k, s, d in ((k0, s0, d0), (k1, s1, d1)))
    return np.ascontiguousarray(_match(first, second).indices, np.int32)
