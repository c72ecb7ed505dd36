"""Calibration from a CameraInfo message, a ROS calibration file or a Kalibr camera chain."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..calibration import Calibration
from ..errors import InputError
from ..schema import read_yaml, refuse_unknown
from ..settings import Settings

_ALIASES = {
    "": "plumb_bob",
    "none": "plumb_bob",
    "radtan": "plumb_bob",
    "equi": "equidistant",
    "fisheye": "equidistant",
}


def from_camera_info(info: Any, rectified: bool = False) -> Calibration:
    k, p, d = (getattr(info, name if hasattr(info, name) else name.upper()) for name in "kpd")  # ROS 1 has capitals
    roi, binning = info.roi, np.maximum((info.binning_x, info.binning_y), 1)
    size = (roi.width or info.width, roi.height or info.height) // binning
    focal, centre = _intrinsics(p if rectified else k)
    centre = (centre - (roi.x_offset, roi.y_offset) + 0.5) / binning - 0.5
    return _build(size, focal / binning, centre, info.distortion_model, d, rectified)


def read_calibration(path: Path, rectified: bool = False, camera: str = "cam0") -> Calibration:
    content = read_yaml(path)
    try:
        if "cam0" in content:
            chain = content[camera]
            refuse_unknown([chain["camera_model"]], ["pinhole"], "camera model")
            if rectified:
                raise InputError("a Kalibr file does not describe rectified frames")
            values, lens = chain["intrinsics"], (chain["distortion_model"], chain["distortion_coeffs"])
            return _build(chain["resolution"], values[:2], values[2:], *lens, False)
        size = content["image_width"], content["image_height"]
        matrix = content["projection_matrix" if rectified else "camera_matrix"]["data"]
        lens = content.get("distortion_model", ""), content["distortion_coefficients"]["data"]
        return _build(size, *_intrinsics(matrix), *lens, rectified)
    except KeyError as error:
        raise InputError(f"{path} is not a ROS or Kalibr calibration: {error} is missing") from None
    except (TypeError, ValueError, IndexError) as error:
        raise InputError(f"{path}: {error}") from None


def from_settings(settings: Settings, rectified: bool) -> list[Calibration | None]:
    """The left and right calibration files that the settings name."""
    files = {"cam0": settings.calibration, "cam1": settings.right_calibration}
    return [
        read_calibration(Path(file).expanduser(), rectified, name) if file else None for name, file in files.items()
    ]


def _intrinsics(values: Sequence[float]) -> tuple[Any, Any]:
    matrix = np.array(values, float).reshape(3, -1)
    return matrix[[0, 1], [0, 1]], matrix[:2, 2]


def _build(size: Any, focal: Any, centre: Any, model: str, distortion: Any, rectified: bool) -> Calibration:
    (width, height), (fx, fy), (cx, cy) = map(int, size), map(float, focal), map(float, centre)
    lens = ("plumb_bob", ()) if rectified else (_ALIASES.get(model, model), tuple(map(float, distortion)))
    return Calibration((width, height), (fx, fy), (cx, cy), *lens)
