"""Pixels from what cameras and files hold: ROS image messages, live or from a bag, and compressed images."""

import io
import re
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image

from ..arrays import Image
from ..errors import InputError
from ..images import MAX_PIXELS, check_size

# ROS names a Bayer pattern by its first two rows, OpenCV by the second row's second and third pixels.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_LAYOUTS = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    **{f"bayer_{pattern}": (1, code) for pattern, code in _BAYER.items()},
}
# encoding: bytes a value, values a pixel, conversion to BGR
ENCODINGS: dict[str, tuple[int, int, int | None]] = {
    **{f"{name}{bits}": (bits // 8, *layout) for name, layout in _LAYOUTS.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), (1, 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), (1, 2, cv2.COLOR_YUV2BGR_YUY2)),
    "8uc1": (1, 1, None),
    "8uc3": (1, 3, None),
}
_DEPTH = re.compile(r"16uc1|32fc1|compresseddepth", re.IGNORECASE)


def decode_message(message: Any) -> Image:
    """A sensor_msgs Image or CompressedImage as grey or BGR, in 8 or 16 bits."""
    name = message.format if hasattr(message, "format") else message.encoding
    if _DEPTH.search(name):
        raise InputError(f"{name!r} is a depth image, not a camera's picture")
    if not hasattr(message, "format"):
        return _decode_raw(message)
    image = decode_bytes(bytes(message.data))
    # image_transport writes "<original encoding>; jpeg compressed <stored encoding>", and stores a mosaic as grey.
    original = name.partition(";")[0].strip().lower()
    if original.startswith("bayer") and original in ENCODINGS and image.ndim == 2:
        return _convert(image, ENCODINGS[original][2], name)
    return cv2.cvtColor(image, cv2.COLOR_RGB2BGR) if image.ndim == 3 and "compressed rgb" in name else image


def _decode_raw(message: Any) -> Image:
    name, width, height = message.encoding, int(message.width), int(message.height)
    if name.lower() not in ENCODINGS:
        raise InputError(f"unknown image encoding {name!r}; known: {', '.join(ENCODINGS)}")
    check_size(width, height)
    depth, channels, code = ENCODINGS[name.lower()]
    row, data = width * channels * depth, np.frombuffer(message.data, np.uint8)
    step = int(message.step) or row
    if step < row or len(data) < step * (height - 1) + row:
        raise InputError(f"truncated {name} image: {len(data)} bytes for {width}x{height} with step {step}")
    kind = f"{'>' if message.is_bigendian else '<'}u{depth}"
    image = np.ndarray((height, width, channels), kind, data, strides=(step, channels * depth, depth))
    return _convert(np.ascontiguousarray(image[..., 0] if channels == 1 else image, f"u{depth}"), code, name)


def _convert(image: Image, code: int | None, name: str) -> Image:
    try:
        return image if code is None else cv2.cvtColor(image, code)
    except cv2.error as error:
        raise InputError(f"a {name} image cannot be {image.shape[1]}x{image.shape[0]}") from error


def decode_bytes(data: bytes) -> Image:
    """A JPEG, PNG or other image file's content. Its size is read from the header and checked first."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
            check_size(*PIL.Image.open(io.BytesIO(data)).size)
    except PIL.Image.DecompressionBombError as error:
        raise InputError(f"the image is past the limit of {MAX_PIXELS:,} pixels") from error
    except OSError as error:
        raise InputError("not a JPEG, PNG or other known image") from error
    image = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    # Some OpenCV builds fill what is missing from a JPEG with grey. A whole one has an end marker after its scan.
    if image is None or (data.startswith(b"\xff\xd8") and data.find(b"\xff\xd9", data.find(b"\xff\xda")) < 0):
        raise InputError("the image is truncated or damaged")
    return image


def read_image(path: Path) -> Image:
    try:
        return decode_bytes(path.expanduser().read_bytes())
    except (OSError, InputError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from error
