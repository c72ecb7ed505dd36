import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uw_perception import Calibration, InputError, Pipeline, Settings
from uw_perception.io.vins import VinsFeatures
from uw_perception.results import Detections
from uw_perception.stages.rigid import rigid_inliers
from uw_perception.stages.tracker import Tracker

TENTH = 10**8


@pytest.fixture(scope="module")
def features(extract, frames):
    return [extract(frame) for frame in frames]


@pytest.fixture(scope="module")
def blank(extract):
    return extract(np.zeros((480, 640), np.uint8))


def shared(first, second):
    return np.intersect1d(first.ids, second.ids, return_indices=True)[1:]


def test_tracks_stay_on_their_piece_of_ground(dive, frames):
    pipeline = Pipeline()
    results = [pipeline(frame, calibration=dive.calibration) for frame in frames]
    assert [result.status for result in results] == ["lost"] + ["tracking"] * 13
    first, before, last = results[1].tracks, results[-2].tracks, results[-1].tracks
    rows, columns = shared(first, last)
    assert len(rows) > 0.5 * len(first)
    assert np.percentile(np.linalg.norm(dive.transfer(first.xy[rows], 1, 13) - last.xy[columns], axis=1), 95) < 1.5
    assert last.ages.max() == 13
    assert len({tuple(cell) for cell in (last.xy // 80).astype(int)}) >= 42
    assert np.allclose(last.normalised, (last.xy - (319.5, 239.5)) / 512, atol=1e-6)
    rows, columns = shared(before, last)
    assert np.allclose(last.velocity[columns], (last.xy[columns] - before.xy[rows]) / 512 / 0.1, atol=1e-4)


@pytest.mark.parametrize(
    ("stamp", "chained"), [(10 * TENTH, True), (60 * TENTH, True), (61 * TENTH, False), (0, False)]
)
def test_only_a_step_back_or_a_long_gap_breaks_the_chain(match, features, dive, stamp, chained):
    tracker, cameras = Tracker(match, Settings()), [dive.calibration]
    before = [tracker(features[i], (9 + i) * TENTH, calibrations=cameras) for i in (0, 1)][1]
    step = tracker(features[2], stamp, calibrations=cameras)
    assert (len(step.matches) > 500) == chained == bool(len(step.matches))
    assert np.isfinite(step.tracks.velocity).any() == (stamp == 60 * TENTH)
    after = tracker(features[3], stamp + TENTH)
    assert after.status == "tracking"
    assert bool(len(shared(before.tracks, after.tracks)[0])) == chained


def test_a_change_of_size_breaks_the_chain_and_a_refused_frame_does_not(frames):
    pipeline = Pipeline(detect=False)
    pipeline(frames[0])
    with pytest.raises(InputError, match="calibration is for 320x240 but the frames are 640x480"):
        pipeline(frames[1], calibration=Calibration((320, 240), (200, 200), (160, 120)))
    assert len(pipeline(frames[1]).matches) > 500
    assert len(pipeline(frames[2][:-2]).matches) == 0


def test_tracks_bridge_a_few_bad_frames_but_not_many(match, features, blank):
    tracker = Tracker(match, Settings())
    steps = [
        tracker(f, i * TENTH)
        for i, f in enumerate([*features[:2], *[blank] * 3, features[5], *[blank] * 6, *features[12:]])
    ]
    assert [step.status[0] for step in steps] == list("ltdddtddddlllt")
    assert len(shared(steps[1].tracks, steps[5].tracks)[0]) > 0.6 * len(steps[1].tracks)
    assert len(shared(steps[5].tracks, steps[-1].tracks)[0]) == 0


@pytest.mark.parametrize(
    ("box", "moving", "status"), [(320, True, "tracking"), (320, False, "tracking"), (640, True, "lost")]
)
def test_animals_carry_no_tracks(match, features, box, moving, status):
    tracker = Tracker(match, Settings())
    found = Detections(np.array([[0, 0, box, 480]], "f"), np.array([0.9], "f"), np.array(["x"]), np.array([moving]))
    step = [tracker(features[i], i * TENTH, lambda: found) for i in (0, 1)][1]
    assert step.status == status
    assert (step.tracks.xy[:, 0] < box).any() != moving


@pytest.mark.parametrize(("box", "swims", "tracked"), [(250, False, True), (250, True, False), (640, False, False)])
def test_an_uncertain_large_box_is_let_off_only_if_it_moves_with_the_scene(extract, match, frames, box, swims, tracked):
    tracker, second = Tracker(match, Settings()), frames[1].copy()
    if swims:
        second[:, :box] = cv2.warpAffine(frames[0], cv2.getRotationMatrix2D((120, 240), 6, 1), (box, 480))
    found = Detections(np.array([[0, 0, box, 480]], "f"), np.array([0.5], "f"), np.array(["x"]), np.array([True]))
    step = [tracker(extract(image), 0, lambda: found) for image in (frames[0], second)][1]
    assert (step.tracks.xy[:, 0] < box).any() == tracked


@pytest.mark.parametrize(
    "motion", [np.eye(3), [[1, 0, 9], [0, 1, 2], [0, 0, 1]], [[0.99, -0.1, 9], [0.1, 0.99, 0], [1e-4, 0, 1]]]
)
def test_verification_holds_where_the_epipole_is_free(motion):
    rng = np.random.default_rng(0)
    first = rng.uniform(0, 480, (400, 2))
    second = cv2.perspectiveTransform(first[None], np.array(motion, float))[0] + rng.normal(0, 0.4, first.shape)
    second[:40] += (0, 12)  # a shoal, moving as one
    inliers = rigid_inliers(first, second)
    assert not inliers[:40].any()
    assert inliers[40:].mean() > 0.98


def test_verification_keeps_parallax():
    rng = np.random.default_rng(0)
    first = rng.uniform(0, 480, (400, 2))
    second = first + np.c_[rng.uniform(5, 60, 400), np.zeros(400)] + rng.normal(0, 0.3, first.shape)
    second[:20, 1] += 9
    assert rigid_inliers(first, second).tolist() == [False] * 20 + [True] * 380


def test_stereo_tracks_share_ids(dive, frames):
    pipeline = Pipeline(detect=False)
    tracks = [pipeline(frames[i], right=frames[i + 2], right_calibration=dive.calibration) for i in (0, 1)][1].tracks
    both = np.isfinite(tracks.right_xy[:, 0])
    assert both.mean() > 0.7
    assert np.linalg.norm(dive.transfer(tracks.xy[both], 1, 3) - tracks.right_xy[both], axis=1).max() < 3
    assert np.isfinite(tracks.right_normalised[both]).all()


@given(st.lists(st.tuples(st.integers(-1, 13), st.sampled_from([1, 1, 1, 0, -3, 80])), min_size=2, max_size=8))
def test_invariants_hold_for_any_sequence(match, features, blank, dive, sequence):
    tracker, vins, stamp, ages = Tracker(match, Settings(max_tracks=90)), VinsFeatures(), 10**10, {}
    tracker(blank, 0)
    tracker._table.next_id = 2**24 - 50
    sent_before, sent_ever = set(), set()
    for index, step in sequence:
        stamp += step * TENTH
        tracks = tracker(features[index] if index >= 0 else blank, stamp, calibrations=[dive.calibration]).tracks
        assert len(set(tracks.ids)) == len({tuple(xy) for xy in tracks.xy}) == len(tracks) <= 90
        assert np.all((tracks.ids >= 0) & (tracks.ids < 2**24))
        assert np.all((tracks.xy >= 0) & (tracks.xy < (640, 480)))
        assert not np.isinf(tracks.velocity).any()
        assert tracks.ages.tolist() == [ages.get(track, 0) + 1 for track in tracks.ids]
        ages.update(zip(tracks.ids, tracks.ages, strict=True))
        sent = set(vins(tracks)[1]["id"])
        assert not (sent - sent_before) & sent_ever, "VINS must never see an id again after a gap"
        sent_before, sent_ever = sent, sent_ever | sent
