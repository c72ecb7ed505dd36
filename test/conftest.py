import os
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import settings

from uw_perception import Detector, Enhancer, KeypointExtractor, Matcher
from uw_perception.ros.dds import stay_on_this_host
from uw_perception.simulation.dive import Dive

stay_on_this_host()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# Not skipped from inside the files: under launch_testing's plugin, one such skip silently ends the whole collection.
NEEDS = {
    "test_nodes.py": ["rclpy"],
    "test_launch.py": ["launch_ros", "launch_testing", "sensor_msgs_py", "vision_msgs"],
    "test_training.py": ["torch", "training"],
    "test_robustness.py": ["torch", "training"],
}
MISSING = {file: missing for file, names in NEEDS.items() if (missing := [n for n in names if not find_spec(n)])}
collect_ignore = list(MISSING)


def pytest_terminal_summary(terminalreporter):
    for file, names in MISSING.items():
        terminalreporter.write_line(f"SKIPPED {file}: needs {', '.join(names)}", yellow=True)


@pytest.fixture(scope="session")
def data():
    if "UW_PERCEPTION_DATA" not in os.environ:
        pytest.skip("set UW_PERCEPTION_DATA to the folder of real data")
    return Path(os.environ["UW_PERCEPTION_DATA"])


@pytest.fixture(scope="session")
def dive():
    return Dive(frames=14, level=2, seed=3)


@pytest.fixture(scope="session")
def frames(dive):
    return list(dive)


@pytest.fixture(scope="session")
def enhance():
    return Enhancer()


@pytest.fixture(scope="session")
def detect():
    return Detector()


@pytest.fixture(scope="session")
def extract():
    return KeypointExtractor()


@pytest.fixture(scope="session")
def match():
    return Matcher()


@pytest.fixture(scope="session")
def correspond(enhance, extract, match):
    """Matched positions in two images, as the pipeline finds them."""

    def points(first, second):
        a, b = extract(enhance(first)), extract(enhance(second))
        rows, columns = match(a, b).indices.T
        return a.keypoints[rows], b.keypoints[columns]

    return points


@pytest.fixture
def folder_of(tmp_path):
    def write(images, name="frames"):
        folder = tmp_path / name
        folder.mkdir()
        for index, image in enumerate(images):
            cv2.imwrite(str(folder / f"frame_{index}.png"), image)
        return folder

    return write


@pytest.fixture(scope="session")
def water():
    """Frames with nothing in view: a lamp's glow, the sensor's fixed pattern, and fresh noise."""
    ys, xs = np.indices((480, 640))
    glow = np.exp(-((xs - 300) ** 2 + (ys - 200) ** 2) / 1e5)[..., None] * (90, 110, 30) + 15
    pattern = np.random.default_rng(0).normal(0, 0.5, (480, 640, 1))
    return [
        (glow + pattern + np.random.default_rng(i).normal(0, 1, glow.shape)).round().astype(np.uint8) for i in (1, 2)
    ]
