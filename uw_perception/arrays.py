"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Image = NDArray[Any]  # (H, W) grey or (H, W, 3) BGR
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
