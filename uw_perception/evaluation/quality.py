"""Image quality without a reference. Published code for these differs in its scaling, so each says what it uses."""

import cv2
import numpy as np

from ..arrays import Array, Image

BLOCK = 8


def uciqe(bgr: Image) -> float:
    """Yang and Sowmya, 2015: spread of chroma, contrast of lightness, mean saturation; CIELab divided by 100."""
    lightness, a, b = cv2.split(cv2.cvtColor(bgr.astype(np.float32) / 255, cv2.COLOR_BGR2Lab) / 100)
    chroma = np.hypot(a, b)
    low, high = np.quantile(lightness, [0.01, 0.99])
    saturation = chroma / np.maximum(np.hypot(chroma, lightness), 1e-6)
    return float(0.4680 * chroma.std() + 0.2745 * (high - low) + 0.2576 * saturation.mean())


def uism(bgr: Image) -> float:
    """Panetta et al., 2016: sharpness, as the block contrast (EME) of each channel times its Sobel magnitude."""
    total = 0.0
    for weight, channel in zip((0.114, 0.587, 0.299), cv2.split(bgr.astype(np.float32)), strict=True):
        low, high = _extremes(channel * np.hypot(cv2.Sobel(channel, -1, 1, 0), cv2.Sobel(channel, -1, 0, 1)))
        total += weight * 2 * np.log(high[low > 0] / low[low > 0]).sum() / max(low.size, 1)
    return float(total)


def uiqm(bgr: Image) -> float:
    """Panetta et al., 2016: colourfulness (trimmed by a tenth at each end), sharpness and contrast."""
    blue, green, red = cv2.split(bgr.astype(np.float32))
    opponents = np.sort([(red - green).ravel(), ((red + green) / 2 - blue).ravel()], 1)
    trim = opponents.shape[1] // 10
    means = opponents[:, trim : opponents.shape[1] - trim].mean(1, keepdims=True)
    colourfulness = -0.0268 * np.linalg.norm(means) + 0.1586 * np.sqrt(np.square(opponents - means).mean(1).sum())
    low, high = _extremes(bgr.astype(np.float32))
    ratio = (high - low)[high > low] / (high + low)[high > low]
    contrast = -(ratio * np.log(ratio)).sum() / max(low.size, 1)
    return float(0.0282 * colourfulness + 0.2953 * uism(bgr) + 3.5753 * contrast)


def _extremes(image: Array) -> tuple[Array, Array]:
    """The least and greatest value of each whole block."""
    rows, columns = image.shape[0] // BLOCK, image.shape[1] // BLOCK
    depth = BLOCK * int(np.prod(image.shape[2:]))
    blocks = image[: rows * BLOCK, : columns * BLOCK].reshape(rows, BLOCK, columns, depth)
    return blocks.min((1, 3)), blocks.max((1, 3))
