import dataclasses

import cv2
import numpy as np
import pytest

from uw_perception import InputError, KeypointExtractor, Matcher
from uw_perception.simulation.dive import Dive


def errors(found, expected):
    return np.linalg.norm(found - expected, axis=1)


@pytest.mark.parametrize(("level", "least"), [(1, 650), (3, 600), (4, 450)])
def test_matches_follow_a_seabed_with_relief(correspond, level, least):
    dive = Dive(level=level, seed=4)
    a, b = correspond(dive.image(0), dive.image(5))
    right = errors(b, dive.transfer(a, 0, 5)) < 3
    assert right.sum() >= least
    assert right.mean() >= 0.92


def test_any_roll_keeps_most_matches(correspond, frames):
    first, second = frames[0][:, 80:560], frames[0][:, 80:560] // 2 * 2
    disc = cv2.circle(np.zeros((480, 480), np.uint8), (240, 240), 236, 1, -1)[..., None]
    first, second = (np.where(disc, image, image.mean((0, 1)).astype(np.uint8)) for image in (first, second))
    correct = []
    for degrees in (1, 45, 90, 133, 180, 255):
        turn = cv2.getRotationMatrix2D((239.5, 239.5), degrees, 1)
        a, b = correspond(first, cv2.warpAffine(second, turn, (480, 480), borderMode=cv2.BORDER_REPLICATE))
        correct.append((errors(b, a @ turn[:, :2].T + turn[:, 2]) < 3).sum())
    assert min(correct) > 0.7 * correct[0] > 400


def test_empty_water_gives_nothing(correspond, water):
    assert len(correspond(*water)[0]) == 0


def test_a_hovering_vehicle_still_matches(correspond, frames):
    noisy = (frames[0] + np.random.default_rng(0).normal(0, 2, frames[0].shape)).clip(0, 255).astype(np.uint8)
    a, b = correspond(frames[0], noisy)
    assert (errors(a, b) < 1.5).sum() > 700


def test_a_burnt_in_clock_does_not_match_unrelated_views(correspond, frames, water):
    for pair in ([frames[0], Dive(level=2, seed=9).image(0)], water):
        stamped = [cv2.putText(image.copy(), "2027-01-04 12:00:00", (20, 40), 0, 0.8, (255,) * 3, 2) for image in pair]
        assert len(correspond(*stamped)[0]) <= 2


@pytest.mark.parametrize("disturbance", [{"snow": 500}, {"caustics": 0.6}])
def test_matches_follow_the_scene_and_not_what_drifts_over_it(correspond, disturbance):
    dive = Dive(level=3, seed=5, **disturbance)
    a, b = correspond(dive.image(0), dive.image(1))
    assert len(a) > 200
    assert (errors(b, dive.transfer(a, 0, 1)) > 4).mean() < 0.02, "the disturbance moves 10 px or more from the scene"


@pytest.mark.parametrize("size", [(640, 480), (333, 251), (1920, 1440), (601, 799)])
def test_positions_are_in_the_callers_pixels_without_bias(correspond, frames, size):
    """A picture turned by 180 degrees doubles any bias, since x must become width - 1 - x."""
    image = cv2.resize(frames[0], size, interpolation=cv2.INTER_CUBIC)
    a, b = correspond(image, image[::-1, ::-1])
    assert len(a) > 300
    assert np.abs(np.median(a + b - (np.array(size) - 1), 0)).max() < 0.1


def test_positions_are_sub_pixel(correspond, frames):
    moved = cv2.warpAffine(frames[0], np.array([[1, 0, 5.3], [0, 1, -2.6]]), (640, 480), flags=cv2.INTER_CUBIC)
    a, b = correspond(frames[0], moved)
    assert np.median(errors(b - a, (5.3, -2.6))) < 0.15


def test_keypoints_cover_the_image(extract, frames):
    assert len({tuple(cell) for cell in (extract(frames[0]).keypoints // 80).astype(int)}) >= 44


def test_matches_are_one_to_one_in_any_order_and_leave_the_inputs_alone(extract, match, frames):
    a, b = extract(frames[0]), extract(frames[2])
    order = np.random.default_rng(0).permutation(len(b))
    shuffled = dataclasses.replace(
        b, keypoints=b.keypoints[order], scores=b.scores[order], descriptors=b.descriptors[order]
    )
    for array in (a.keypoints, a.descriptors, a.scores, shuffled.keypoints, shuffled.descriptors):
        array.flags.writeable = False
    plain, other = match(a, b).indices, match(a, shuffled).indices
    assert len(set(plain[:, 0])) == len(set(plain[:, 1])) == len(plain) > 500
    assert len(set(map(tuple, plain)) ^ set(zip(other[:, 0], order[other[:, 1]], strict=True))) < 5


@pytest.mark.parametrize("count", [1, 40, 3839])
def test_any_number_of_keypoints(match, frames, count):
    a = KeypointExtractor(max_keypoints=count)(frames[0])
    assert a.descriptors.shape == (len(a), 64)
    assert min(count, 2000) <= len(a) <= count
    assert len(match(a, a)) >= 0.9 * len(a) or count == 1


def test_a_mask_keeps_keypoints_out(tmp_path, frames):
    cv2.imwrite(str(tmp_path / "mask.png"), np.repeat([[0, 255]], 10, 1).repeat(10, 0).astype(np.uint8))
    found = KeypointExtractor(mask=tmp_path / "mask.png")(frames[0])
    assert len(found) > 900
    assert found.keypoints[:, 0].min() > 320


def test_another_stages_setting_is_refused():
    with pytest.raises(InputError, match="did you mean 'min_match_score'"):
        Matcher(min_score=0.5)
