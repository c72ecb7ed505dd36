"""Checks a back end against the CPU on a built-in frame, since a bad engine can return plausible nonsense."""

import functools
from collections.abc import Callable

import numpy as np
from scipy.spatial import cKDTree

from ..arrays import Array
from ..images import as_grey, resize
from ..simulation.seabed import make_seabed

Shapes = tuple[tuple[str, tuple[int, ...]], ...]
MIN_AGREEMENT = 0.9


@functools.cache
def _seabed() -> Array:
    return make_seabed(0, 640).colour


def built_in_inputs(shapes: Shapes) -> dict[str, Array]:
    seabed, rng, inputs = _seabed(), np.random.default_rng(0), dict[str, Array]()
    for name, shape in shapes:
        if name == "views":
            inputs[name] = np.stack([resize(seabed, (shape[2], shape[1])), seabed[: shape[1], : shape[2]]], dtype="f")
        elif name in ("image", "grey"):
            picture = resize(as_grey(seabed) if name == "grey" else seabed, (shape[1], shape[0]))
            inputs[name] = picture.astype(np.uint8 if name == "image" else np.float32)
        elif name in ("xy", "descriptors"):  # the same points twice, in reverse order and a little changed
            first = rng.normal(0, 0.3 if name == "xy" else shape[2] ** -0.5, shape[1:])
            inputs[name] = np.stack([first, first[::-1] + rng.normal(0, 0.01, shape[1:])]).astype(np.float32)
        else:
            inputs[name] = np.full(shape, 0.5 if name == "scores" else 1, np.float32)
    return inputs


def verify(network: str, shapes: Shapes, *runners: Callable[[dict[str, Array]], list[Array]]) -> None:
    """Raises unless the first runner agrees with the second."""
    inputs = built_in_inputs(shapes)
    ours, reference = (runner(inputs) for runner in runners)
    sound = all(a.shape == b.shape and np.isfinite(a).all() for a, b in zip(ours, reference, strict=True))
    agreement = _AGREEMENT[network](ours, reference).mean() if sound else 0.0
    if agreement < MIN_AGREEMENT:
        raise RuntimeError(f"only {agreement:.0%} of its results on the built-in frame agree with the CPU's")


def _enhancer(ours: list[Array], reference: list[Array]) -> Array:
    gain, offset, saturation = (np.abs(a - b) for a, b in zip(ours, reference, strict=True))
    return 128 * (gain + saturation) + offset < 3  # grey levels


def _detector(ours: list[Array], reference: list[Array]) -> Array:
    a, b = (np.c_[boxes / 3, scores / 0.03, labels * 10] for boxes, scores, labels in (ours, reference))
    return cKDTree(a).query(b[:50], p=np.inf)[0] < 1


def _keypoints(ours: list[Array], reference: list[Array]) -> Array:
    found = np.flatnonzero(reference[1] > 0)
    if not len(found):
        return ours[1] == 0
    distance, nearest = cKDTree(ours[0]).query(reference[0][found])
    alike = (ours[2][nearest] * reference[2][found]).sum(1) > 0.98
    return (distance < 0.25) & alike & (np.abs(ours[1][nearest] - reference[1][found]) < 0.03)


def _matcher(ours: list[Array], reference: list[Array]) -> Array:
    same = (ours[0] == reference[0]) | (reference[1] < 0.1)
    return same & (np.abs(ours[1] - reference[1]) < 0.1) & np.isclose(ours[2], reference[2], atol=0.1)


_AGREEMENT = {"enhancer": _enhancer, "detector": _detector, "keypoints": _keypoints, "matcher": _matcher}
