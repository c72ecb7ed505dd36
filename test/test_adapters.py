"""Each output, read the way its consumer reads it. VINS's topic is in test_nodes.py."""

import ctypes
import importlib
from pathlib import Path

import cv2
import numpy as np
import pytest

import uw_perception.rtabmap
from uw_perception.cli import main
from uw_perception.simulation.dive import Dive


def raw(array, kind, columns):
    """RTAB-Map casts the array's data pointer and reads on, whatever its strides."""
    assert array.dtype == np.dtype(kind)
    return np.array((kind * array.size).from_address(array.ctypes.data)).reshape(-1, columns)


def test_rtabmap_scripts(monkeypatch, dive, frames):
    monkeypatch.syspath_prepend(Path(uw_perception.rtabmap.__file__).parent)
    detector, matcher = map(importlib.import_module, ("uw_detector", "uw_matcher"))
    detector.init(0)
    matcher.init(64, 0.2, 20, 0, "indoor")
    found = [detector.detect(cv2.cvtColor(frames[index], cv2.COLOR_BGR2GRAY)) for index in (0, 4)]
    (k0, d0), (k1, d1) = ((raw(k, ctypes.c_float, 3), raw(d, ctypes.c_float, 64)) for k, d in found)
    pairs = raw(matcher.match(k0[:, :2], k1[:, :2], k0[:, 2], k1[:, 2], d0, d1, 640, 480), ctypes.c_int32, 2)
    errors = np.linalg.norm(dive.transfer(k0[pairs[:, 0], :2], 0, 4) - k1[pairs[:, 1], :2], axis=1)
    assert (errors < 2).sum() > max(500, 0.95 * len(pairs))


def test_colmap_gets_keyframes_calibration_and_matches_across_survey_legs(tmp_path):
    pycolmap = pytest.importorskip("pycolmap", reason="needs the colmap extra")
    main(["simulate", "--out", str(tmp_path / "dive"), "--frames", "140", "--survey", "--seed", "8"])
    main(["run", str(tmp_path / "dive"), "--out", str(tmp_path / "out"), "--colmap", "--brief", "--stride", "2"])
    path, dive = tmp_path / "out/colmap/database.db", Dive(140, seed=8, survey=True)
    with pycolmap.Database.open(path) as database:
        assert database.read_all_cameras()[0].params.tolist() == [512, 512, 320, 240, 0, 0, 0, 0]
        images = {image.image_id: image.name for image in database.read_all_images()}
        index = {number: int(name[7:-4]) // 10**8 - 1 for number, name in images.items()}
        out, back = (min(index, key=lambda number, i=i: abs(index[number] - i)) for i in (15, 125))
        pairs = database.read_two_view_geometry(out, back).inlier_matches
        a, b = (database.read_keypoints(n)[pairs[:, side], :2] - 0.5 for side, n in enumerate((out, back)))
    assert 15 < len(images) < 45
    assert sorted(images.values()) == sorted(file.name for file in (path.parent / "images").iterdir())
    assert len(pairs) > 100
    assert np.median(np.linalg.norm(dive.transfer(a, index[out], index[back]) - b, axis=1)) < 0.8
