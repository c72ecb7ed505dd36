"""How a descriptor changes when the camera rolls.

Descriptors are trained as pairs of numbers, each pair turning at a whole multiple of the image's rotation, so a roll
is undone on the descriptors, without a second extraction (the idea of Bökman et al., "Steerers", CVPR 2024).
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Turns of a pair for each turn of the image, for 64 numbers. Longer descriptors repeat each entry.
FREQUENCIES = np.repeat([0, 1, 2, 3, 4], [7, 9, 8, 5, 3])


def steer(descriptors: NDArray[np.float32], angle: ArrayLike) -> NDArray[np.float32]:
    """Descriptors (..., N, D) as they would be with the image turned by angle (...), in radians from x towards y."""
    frequencies = np.repeat(FREQUENCIES, descriptors.shape[-1] // (2 * len(FREQUENCIES)))
    phase = np.exp(1j * np.asarray(angle)[..., None, None] * frequencies).astype(np.complex64)
    return (np.ascontiguousarray(descriptors).view(np.complex64) * phase).view(np.float32)
