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
    phase = np.exp(1j * np.asarray(angle)[..., None, None] * _frequencies(descriptors)).astype(np.complex64)
    return (np.ascontiguousarray(descriptors).view(np.complex64) * phase).view(np.float32)


def invariants(descriptors: NDArray[np.float32]) -> NDArray[np.float32]:
    """What no roll changes: the pairs that do not turn, and the angles between neighbours that turn alike."""
    pairs, frequencies = np.ascontiguousarray(descriptors).view(np.complex64), _frequencies(descriptors)
    alike = np.flatnonzero((frequencies[1:] == frequencies[:-1]) & (frequencies[1:] > 0))
    between = pairs[:, alike] * pairs[:, alike + 1].conj()
    parts = [pairs[:, frequencies == 0], between / np.sqrt(2 * np.abs(between) + 1e-6)]
    return np.ascontiguousarray(np.concatenate(parts, 1)).view(np.float32)


def _frequencies(descriptors: NDArray[np.float32]) -> NDArray[np.int64]:
    return np.repeat(FREQUENCIES, descriptors.shape[-1] // (2 * len(FREQUENCIES)))
