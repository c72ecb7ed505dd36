"""Random degradation of grey views: what two frames of one dive share, and what differs between them."""

from dataclasses import dataclass

import cv2
import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.simulation.seabed import smooth_noise
from uw_perception.simulation.water import caustics, snow


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def particles(rng: np.random.Generator, shape: tuple[int, ...], density: float) -> Array:
    """Opacity of randomly placed specks, `density` of them to a thousand pixels."""
    count = rng.poisson(density * shape[0] * shape[1] / 1000)
    radii = np.minimum(0.3 + rng.exponential(0.9, count), 5)
    return snow(shape, rng.uniform(0, shape[::-1], (count, 2)), radii, rng.uniform(0.1, 1, count))


@dataclass(frozen=True)
class Murk:
    """The water and the camera of one pair."""

    contrast: float
    blur: float
    noise: float
    veil: float
    snow: float
    caustics: float
    jpeg_quality: int
    pattern: Array  # the sensor's and the port's own marks, which stay in place from frame to frame

    @staticmethod
    def draw(rng: np.random.Generator, shape: tuple[int, int]) -> "Murk":
        contrast = log_uniform(rng, 0.04, 0.4) if rng.random() < 0.45 else rng.uniform(0.4, 1.1)
        noise = log_uniform(rng, 0.3, 1 + 6 * contrast)
        pattern = np.zeros(shape, np.float32)
        if rng.random() < 0.3:
            pattern += noise * rng.random() * rng.standard_normal((1, shape[1]), np.float32)
            pattern += noise * rng.random() * smooth_noise(rng, shape, rng.uniform(1, 4))
            pattern += rng.uniform(-8, 8) * particles(rng, shape, 0.1)
        return Murk(
            contrast,
            blur=rng.uniform(0, 2.6) * rng.random(),
            noise=noise,
            veil=rng.uniform(20, 150),
            snow=log_uniform(rng, 0.15, 3) * (rng.random() < 0.3),
            caustics=rng.uniform(0.2, 1.0) * (rng.random() < 0.12),
            jpeg_quality=int(rng.integers(60, 96)) * (rng.random() < 0.6),
            pattern=pattern,
        )

    def degrade(self, clear: Array, rng: np.random.Generator) -> tuple[Image, Array]:
        """One uint8 view of a clear float32 one, and what snow and caustics added to it."""
        shape, x = clear.shape, 255 * (clear / 255 + 0.004) ** log_uniform(rng, 0.8, 1.25)
        sigma = 0.1 + self.blur * rng.uniform(0.7, 1.3) + (rng.random() < 0.1) * rng.uniform(0, 1.5)
        added = x * self.caustics * caustics(rng, shape, rng.uniform(20, 60)) if self.caustics else np.zeros_like(x)
        across = sigma * rng.uniform(0.8, 1.2)
        x, added = (cv2.GaussianBlur(layer, (0, 0), across, sigmaY=sigma) for layer in (x, added))
        transmission = self.contrast * rng.uniform(0.75, 1.25) * np.exp(0.15 * smooth_noise(rng, shape, 200))
        x = x * transmission + self.veil * max(1 - self.contrast, 0)
        light = np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, shape, 250) - 0.1)
        x, added = x * light, added * transmission * light
        if self.snow:
            added += particles(rng, shape, self.snow) * rng.uniform(15, 190)
        x += added + self.pattern + self.noise * smooth_noise(rng, shape, 1 + rng.random() ** 2)
        view = np.rint(x).clip(0, 255).astype(np.uint8)
        if self.jpeg_quality:
            packed = cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            view = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
        if rng.random() < 0.5:  # as after the enhancer
            gain = rng.uniform(1, np.clip(45 / (view.std() + 1), 1, 5))
            view = cv2.addWeighted(view, gain, view, 0, 120 - gain * view.mean())
            added *= gain
        return view, added.astype(np.float32)
