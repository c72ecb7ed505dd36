from types import SimpleNamespace

import numpy as np
import pytest

from uw_perception import Calibration, InputError
from uw_perception.io.calibration import from_camera_info, read_calibration

ROS_FILE = """\
image_width: 640
image_height: 480
camera_matrix: {tag}
  rows: 3
  cols: 3
  data: [500, 0, 320., 0, 5.1e+02, 240, 0, 0, 1]
distortion_coefficients:
  data: [-0.2, 1e-2, 0, 0, 0]
"""
KALIBR_FILE = """\
cam1:
  camera_model: pinhole
  intrinsics: [400, 401, 300, 200]
  distortion_model: equidistant
  distortion_coeffs: [0.1, 0, 0, 0]
  resolution: [640, 480]
cam0: {}
"""


def info(roi=(0, 0, 0, 0), **changes):
    fields = {"width": 1280, "height": 960, "binning_x": 0, "binning_y": 0, "distortion_model": "plumb_bob"}
    fields |= {"k": [1000, 0, 639.5, 0, 1000, 479.5, 0, 0, 1], "p": [900, 0, 600, -90, 0, 900, 400, 0, 0, 0, 1, 0]}
    region = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    return SimpleNamespace(**fields | {"d": [-0.2, 0, 0, 0, 0], "roi": region} | changes)


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.3, 0.09, 0.002, -0.001, 0.0)),
        ("rational_polynomial", (0.4, 0.1, 0.002, -0.001, 0.01, 0.7, 0.2, 0.02)),
        ("equidistant", (-0.02, 0.01, -0.003, 0.001)),
    ],
)
def test_undistortion_inverts_the_published_lens_models(model, distortion):
    plane = np.random.default_rng(0).uniform(-0.75, 0.75, (200, 2))
    (x, y), r2 = plane.T, np.square(plane).sum(1)
    if model == "equidistant":
        angle = np.arctan(np.sqrt(r2))
        bent = plane * (angle * np.polyval([*distortion[::-1], 1], angle**2) / np.sqrt(r2))[:, None]
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = (*distortion, 0, 0, 0)[:8]
        radial = np.polyval([k3, k2, k1, 1], r2) / np.polyval([k6, k5, k4, 1], r2)
        bent = (
            plane * radial[:, None]
            + np.c_[2 * p1 * x * y + p2 * (r2 + 2 * x * x), p1 * (r2 + 2 * y * y) + 2 * p2 * x * y]
        )
    camera = Calibration((640, 480), (400, 410), (320, 240), model, distortion)
    assert np.abs(camera.normalise(bent * (400, 410) + (320, 240)) - plane).max() < 1e-4


def test_where_the_lens_model_folds_back_there_is_no_answer():
    camera = Calibration((640, 480), (300, 300), (320, 240), "plumb_bob", (-0.5, 0, 0, 0, 0))
    assert np.isnan(camera.normalise(np.array([[330.0, 250.0], [630.0, 470.0]]))[:, 0]).tolist() == [False, True]


def test_binning_region_of_interest_and_rectified_input():
    lens = ("plumb_bob", (-0.2, 0, 0, 0, 0))
    assert from_camera_info(info(binning_x=2, binning_y=2)) == Calibration(
        (640, 480), (500, 500), (319.5, 239.5), *lens
    )
    assert from_camera_info(info((100, 60, 800, 600))) == Calibration((800, 600), (1000, 1000), (539.5, 419.5), *lens)
    assert from_camera_info(info(), rectified=True) == Calibration((1280, 960), (900, 900), (600, 400))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"k": [0] * 9}, "not calibrated"), ({"distortion_model": "fov"}, "'fov'"), ({"d": [0.1, 0.2]}, "2 coefficients")],
)
def test_bad_camera_info_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        from_camera_info(info(**changes))


@pytest.mark.parametrize(("start", "tag"), [("", ""), ("\ufeff", ""), ("%YAML:1.0\n---\n", "!!opencv-matrix")])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_files_as_people_save_them(tmp_path, start, tag, newline):
    (tmp_path / "c.yaml").write_text(start + ROS_FILE.format(tag=tag), "utf-8", newline=newline)
    assert read_calibration(tmp_path / "c.yaml") == Calibration(
        (640, 480), (500, 510), (320, 240), "plumb_bob", (-0.2, 0.01, 0, 0, 0)
    )


def test_kalibr(tmp_path):
    (tmp_path / "c.yaml").write_text(KALIBR_FILE)
    expected = Calibration((640, 480), (400, 401), (300, 200), "equidistant", (0.1, 0, 0, 0))
    assert read_calibration(tmp_path / "c.yaml", camera="cam1") == expected
    with pytest.raises(InputError, match="'camera_model' is missing"):
        read_calibration(tmp_path / "c.yaml")
