"""What water does to a view: turbidity, marine snow and caustics."""

import cv2
import numpy as np

from ..arrays import Array, Image
from .seabed import smooth_noise

# The keypoint paper gives no constants for its five levels; these are ours.
# level: attenuation a_c of green light (1/m), scattering s_c, blur b_a (px)
LEVELS = {1: (0.10, 0.05, 0.5), 2: (0.25, 0.10, 0.9), 3: (0.45, 0.15, 1.3), 4: (0.70, 0.20, 1.8), 5: (1.0, 0.25, 2.4)}
ATTENUATION_BGR = (1.1, 1.0, 1.7)
VEIL_BGR = (0.42, 0.47, 0.14)
SENSOR_NOISE = 1.5  # grey levels


def turbid(clear: Image, ranges: Array, level: int, rng: np.random.Generator) -> Image:
    """Equations 3-7 of the keypoint paper on a BGR view, then veiling light and sensor noise.

    Equation 7 is a weighted blur in which the attenuation all but cancels, so haze comes from the usual veiling term.
    """
    attenuation, scattering, blur = LEVELS[level]
    original = clear.astype(np.float32) / 255
    a = cv2.merge([np.exp(ranges * np.float32(-attenuation * share)) for share in ATTENUATION_BGR])  # (3)
    grey = cv2.cvtColor(original, cv2.COLOR_BGR2GRAY)
    gradient = cv2.magnitude(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    ratio = np.minimum(scattering * gradient / (gradient.std() + 1e-6), 1)[..., None]  # with s_s = 1; it can exceed 1
    s = original * (1 - ratio) + rng.random(original.shape, np.float32) * ratio  # (4)
    r = s * a + 1e-6  # (5)
    k = 2 * int(np.ceil(3 * blur)) + 1  # (6)
    image = cv2.GaussianBlur(original * r, (k, k), blur) / cv2.GaussianBlur(r, (k, k), blur)  # (7)
    image = image * a + np.array(VEIL_BGR, np.float32) * (1 - a)
    noise = SENSOR_NOISE * rng.standard_normal((*grey.shape, 1), np.float32)
    return np.rint(255 * image + noise).clip(0, 255).astype(np.uint8)


def snow(shape: tuple[int, ...], centres: Array, radii: Array, opacity: Array) -> Array:
    """Opacity (H, W), in 0..1, of particles at centres (N, 2)."""
    layer = np.zeros(shape[:2], np.uint8)
    for (x, y), radius, alpha in zip(centres * 16, radii * 16, opacity * 255, strict=True):
        cv2.circle(layer, (int(x), int(y)), int(radius), (alpha,), -1, cv2.LINE_AA, 4)
    return cv2.GaussianBlur(layer.astype(np.float32), (0, 0), 0.8) / 255


def caustics(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> Array:
    """A web of bright lines (H, W), in 0..1, with meshes about `grain` pixels across."""
    return np.exp(-4 * np.abs(smooth_noise(rng, shape, grain) + 0.3 * smooth_noise(rng, shape, grain / 2)))
