"""What counts as an image, and the 8-bit forms that the stages work on."""

import cv2
import numpy as np

from .arrays import Array, Image
from .errors import InputError

MAX_PIXELS = 2**26  # twice 8K
MAX_SIDE = 2**15 - 1
SENSOR_BITS = (8, 10, 12, 14, 16)


def check_size(width: int, height: int) -> None:
    if min(width, height) < 1:
        raise InputError(f"the image is empty ({width}x{height})")
    if width * height > MAX_PIXELS or max(width, height) > MAX_SIDE:
        raise InputError(f"a {width}x{height} image is past the limit of {MAX_PIXELS:,} pixels and {MAX_SIDE} a side")


class EightBit:
    """Checks frames and gives them as uint8 BGR or grey.

    Cameras put 10 or 12 bits in a 16-bit word without saying so. The depth is the least that holds every value seen
    so far, so that a stream does not flicker when a dark frame comes.
    """

    def __init__(self) -> None:
        self.bits = SENSOR_BITS[0]

    def __call__(self, image: Image) -> Image:
        if not isinstance(image, np.ndarray):
            raise InputError(f"an image must be a NumPy array, not {type(image).__name__}")
        if image.dtype.kind != "u" or image.itemsize > 2:
            raise InputError(f"an image must be uint8 or uint16, not {image.dtype}")
        if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)):
            raise InputError(f"an image must have shape (H, W) or (H, W, 1, 3 or 4), not {image.shape}")
        check_size(*size_of(image))
        image = np.ascontiguousarray(image, f"u{image.itemsize}")
        if image.itemsize == 2:
            needed = max(int(image.max()).bit_length(), self.bits)
            self.bits = next(bits for bits in SENSOR_BITS if bits >= needed)
            image = cv2.convertScaleAbs(image, alpha=255 / (2**self.bits - 1))
        if image.shape[2:] == (4,):
            return cv2.cvtColor(image, cv2.COLOR_BGRA2BGR)
        return image[..., 0] if image.shape[2:] == (1,) else image


def size_of(image: Image) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def as_bgr(image: Image) -> Image:
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def as_grey(image: Image) -> Image:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def resize(image: Image, size: tuple[int, int]) -> Image:
    """Resize with little aliasing and no shift, several times faster than INTER_AREA at an odd ratio."""
    doubled = doublings(size_of(image), size)
    image = cv2.resize(image, (size[0] * doubled, size[1] * doubled))
    while size_of(image) != size:
        image = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return image


def doublings(source: tuple[int, int], target: tuple[int, int]) -> int:
    """The power of two by which `resize` averages last, so that it first interpolates by no more than a half."""
    doubled = 1
    while doubled * 2 < max(source[0] / target[0], source[1] / target[1]):
        doubled *= 2
    return doubled


def patch_lines(length: int, count: int) -> Array:
    """`count` of an image's `length` rows or columns, in four evenly spread runs."""
    run, place = np.divmod(np.arange(count), count // 4)
    return ((2 * run + 1) * length // 8 + place - count // 8).clip(0, length - 1)


def rescale(xy: Array, source: tuple[int, int], target: tuple[int, int]) -> Array:
    """Pixel positions (..., 2) in an image of size `source`, carried to the same image at size `target`."""
    return ((xy + 0.5) * np.divide(target, source) - 0.5).astype(np.float32)
