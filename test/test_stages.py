import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from uw_perception import Detector, Enhancer, InputError, Pipeline
from uw_perception.simulation.dive import Dive
from uw_perception.weights import SHIPPED


def test_the_enhancer_brings_murk_closer_to_the_clear_view(enhance):
    dive = Dive(level=4, seed=2)
    murky, clear = dive.image(0), dive.camera(0).render(dive.seabed)[0]
    assert cv2.PSNR(enhance(murky), clear) > cv2.PSNR(murky, clear) + 2
    assert np.array_equal(enhance(murky), enhance(murky))


def test_grey_stays_grey_and_empty_water_stays_plain(enhance, frames, water):
    assert np.ptp(enhance(frames[0][..., 1]), axis=2).max() <= 1
    assert np.abs(enhance(water[0]).astype(int) - water[0]).max() <= 3


def test_single_pixel_detail_survives_at_1080p(enhance, frames):
    image = cv2.resize(frames[0], (1920, 1080))
    image[:, ::2] += 6
    enhanced = enhance(image).astype(float)
    assert (enhanced[:, ::2] - enhanced[:, 1::2]).mean() > 5


def test_bare_seabed_and_water_give_no_animals(detect, frames, water):
    assert len(detect(water[0])) == 0
    assert not detect(frames[0]).moving.any()


@pytest.mark.parametrize("shape", [(1, 1), (7, 500, 3), (480, 640, 3), (333, 211, 1), (64, 64, 4), (2160, 3840)])
@pytest.mark.parametrize("value", [0, 255])
def test_blank_frames_of_any_shape_give_empty_results(shape, value):
    pipeline, image = Pipeline(), np.full(shape, value, np.uint8)
    pipeline(image)
    result = pipeline(image)
    assert result.enhanced.shape == (*shape[:2], 3)
    assert np.all(result.enhanced == value)
    assert result.detections.boxes.shape == (0, 4)
    assert result.features.keypoints.shape == result.matches.indices.shape == result.tracks.xy.shape == (0, 2)
    assert result.status == "lost"


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_deep_images_give_the_same_keypoints(extract, frames, bits):
    grey = cv2.normalize(frames[0][..., 1], None, 0, 255, cv2.NORM_MINMAX)
    deep = np.rint(grey * ((2**bits - 1) / 255)).astype(">u2")
    assert np.array_equal(extract(deep).keypoints, extract(grey).keypoints)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (None, "NumPy array"),
        (np.zeros((8, 8), np.float32), "float32"),
        (np.zeros((3, 8, 8), np.uint8), "shape"),
        (np.zeros((0, 8), np.uint8), "empty"),
        (np.broadcast_to(np.uint8(0), (30000, 30000)), "limit"),
    ],
)
def test_bad_images_are_refused_by_cause(enhance, detect, extract, image, cause):
    for stage in (enhance, detect, extract):
        with pytest.raises(InputError, match=cause):
            stage(image)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"max_keypoint": 5}, "did you mean 'max_keypoints'"),
        ({"min_score": 2}, "between 0 and 1"),
        ({"max_keypoints": 1.5}, "type int"),
        ({"classes": ["fishh"]}, "did you mean 'fish'"),
        ({"backend": "gpu"}, "unknown backend"),
        ({"weights": "nowhere"}, "not a weights folder"),
    ],
)
def test_bad_settings_are_refused_by_cause(settings, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(**settings)


def test_damaged_weights_are_never_loaded(tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    (folder / "enhancer.onnx").write_bytes((SHIPPED / "enhancer.onnx").read_bytes()[:-1])
    with pytest.raises(InputError, match="does not match its hash"):
        Enhancer(weights=folder)


def test_classes_limit_the_boxes(data):
    images = [cv2.imread(str(path)) for path in sorted((data / "detection/aquarium/valid/images").iterdir())[::8]]
    every, sharks = Detector(), Detector(classes=["shark"])
    found = [every(image).labels.tolist() for image in images]
    assert len({label for labels in found for label in labels}) >= 4
    assert [sharks(image).labels.tolist() for image in images] == [
        ["shark"] * labels.count("shark") for labels in found
    ]


def test_the_pipeline_runs_without_torch_or_ros():
    code = "import sys, numpy, uw_perception as u; u.Pipeline(backend='cpu')(numpy.eye(99, dtype='u1'))"
    code += "; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "onnxruntime" in loaded
    assert not {"torch", "rclpy"}.intersection(loaded)
