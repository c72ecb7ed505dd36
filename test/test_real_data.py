"""Floors a little under the figures in the docs, on data that no shipped weight was trained on."""

import json
from itertools import pairwise

import cv2
import numpy as np
import pytest

from uw_perception import Pipeline
from uw_perception.cli import main
from uw_perception.io.folder import image_files


def test_skerki_is_matched_and_reconstructed(data, tmp_path):
    pycolmap = pytest.importorskip("pycolmap", reason="needs the colmap extra")
    main(["run", str(data / "matching/skerki"), "--out", str(tmp_path), "--colmap", "--brief"])
    assert json.loads((tmp_path / "summary.json").read_text())["median_matches"] >= 400
    models = pycolmap.incremental_mapping(
        tmp_path / "colmap/database.db", data / "matching/skerki", tmp_path / "sparse"
    )
    assert max(model.num_reg_images() for model in models.values()) >= 36


def test_real_empty_water_gives_nothing(data, correspond):
    images = [cv2.imread(str(path)) for path in image_files(data / "matching/open_water")]
    assert [len(correspond(*pair)[0]) for pair in pairwise(images)] == [0] * (len(images) - 1)


def test_hovering_over_real_seabed_matches(data, correspond):
    a, b = correspond(*(cv2.imread(str(path)) for path in image_files(data / "matching/turbid")[12:14]))
    assert (np.linalg.norm(a - b, axis=1) < 3).sum() > 300


def test_the_fjord_is_tracked_once_the_tower_is_in_view(data):
    pipeline = Pipeline()
    results = [pipeline(cv2.imread(str(path))) for path in image_files(data / "recordings/fjord_tower")]
    assert all(result.status == "tracking" for result in results[20:45])
    tower = results[26]  # lit, in the right half, with black water to its left
    assert len(tower.tracks) > 60
    assert tower.tracks.xy[:, 0].min() > 280


def test_the_fjord_does_not_flicker(data, enhance):
    images = [cv2.imread(str(path)) for path in image_files(data / "recordings/fjord_tower")]
    raw, enhanced = (np.diff([x.mean((0, 1)) for x in each], axis=0) for each in (images, map(enhance, images)))
    assert np.abs(enhanced).max() < 2 * np.abs(raw).max()
    assert np.median(np.abs(enhanced)) < 2


def test_green_water_does_not_turn_red(data, enhance):
    for path in image_files(data / "detection/ruie/valid/JPEGImages"):
        _, green, red = cv2.split(cv2.resize(enhance(cv2.imread(str(path))), (4, 3), interpolation=cv2.INTER_AREA))
        assert (red.astype(int) - green).max() < 20, path.name


@pytest.mark.parametrize("folder", ["recordings/fjord_tower", "matching/skerki"])
def test_false_boxes_cost_few_tracks(data, folder):
    images = [cv2.imread(str(path)) for path in image_files(data / folder)]
    kept, possible = (sum(len(run(image).tracks) for image in images) for run in (Pipeline(), Pipeline(detect=False)))
    assert kept > 0.98 * possible


def test_enhancement_and_detection_scores(data):
    pytest.importorskip("torch", reason="needs the train extra")
    from training import scores

    sets = ["enhancement/uieb/test", "enhancement/lsui/valid"], ["detection/aquarium/valid", "detection/ruie/valid"]
    found = scores.score_weights(scores.Weights(), data, *sets)
    assert found["enhancer"]["enhancement/uieb/test"]["psnr"] > 22
    assert found["enhancer"]["enhancement/lsui/valid"]["psnr"] > 23
    assert found["detector"]["detection/aquarium/valid"]["map50"] > 57
    assert found["detector"]["detection/ruie/valid"]["map50"] > 72
