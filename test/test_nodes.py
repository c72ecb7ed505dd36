import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rclpy.qos import qos_profile_sensor_data
from rig import SEPARATE, Rig, motion_errors
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, PointCloud, PointCloud2
from std_srvs.srv import Trigger

from uw_perception import Calibration, Pipeline
from uw_perception.io.decode import decode_message
from uw_perception.io.messages import read_table, stamp_ns
from uw_perception.ros.convert import messages
from uw_perception.ros.executables import ros_process

COMMAND = [sys.executable, "-m", "uw_perception"]


@pytest.fixture
def rig(tmp_path):
    with ros_process([]) as stop:
        rig = Rig(stop, tmp_path)
        yield rig
        rig.close()


def started(rig, image, *topics, executables=("pipeline_node",), qos=5, **parameters):
    for executable in executables:
        rig.start(executable, parameters)
    camera = rig.camera(qos)
    rig.connect(lambda header: camera.publish(messages.image(header, image)), *topics)
    return camera


@pytest.mark.parametrize("executables", [("pipeline_node",), SEPARATE], ids=["one process", "four processes"])
def test_known_motion_comes_back_as_the_library_finds_it(rig, dive, frames, executables):
    topics = {"keypoints": PointCloud2, "boxes": PointCloud2, "image_enhanced": Image, "image_overlay": Image}
    for topic, kind in topics.items():
        rig.listen(kind, topic)
    rig.listen(CompressedImage, "image_overlay/compressed", qos_profile_sensor_data)
    camera = started(rig, np.zeros_like(frames[0]), *topics, "image_overlay/compressed", executables=executables)
    library, before = Pipeline(), None
    for index, frame in enumerate(frames[:4]):
        answers = matches, tracks, keypoints, boxes, enhanced = rig.feed(
            camera, frame, "matches", "tracks", *list(topics)[:3]
        )
        expected, rows = library(frame), read_table(matches)
        assert all(answer.header == matches.header and answer.header.frame_id == "lens" for answer in answers)
        assert np.array_equal(decode_message(enhanced), expected.enhanced)
        assert np.array_equal(read_table(keypoints)["descriptor"], expected.features.descriptors)
        assert np.array_equal(read_table(boxes)["score"], expected.detections.scores)
        assert np.array_equal(rows["x"], expected.matched_points()[1][:, 0])
        assert np.array_equal(read_table(tracks)["id"], expected.tracks.ids)
        assert np.array_equal(read_table(tracks)["y"], expected.tracks.xy[:, 1])
        if index:
            assert (motion_errors(matches, dive, index - 1, index) < 2).sum() > max(0.97 * len(rows), 500)
            assert set(rows[["prev_sec", "prev_nanosec"]].tolist()) == {(before.sec, before.nanosec)}
        before = matches.header.stamp
    assert rig.interrupt() == [0] * len(executables)


def test_a_best_effort_camera_that_starts_late_and_sends_bad_frames(rig, dive, frames):
    rig.start("pipeline_node", {"detect": False, "enhance": False})
    rig.wait(lambda: f"Nothing arrives on {rig.node.get_namespace()}/image_raw" in rig.diagnosis("enhancer")["message"])
    camera = started(rig, frames[0], executables=(), qos=qos_profile_sensor_data)
    rig.feed(camera, frames[0])
    broken = messages.image(messages.header(1, "lens"), frames[1])
    del broken.data[1000:]
    camera.publish(broken)
    rig.wait(lambda: rig.diagnosis("enhancer")["failed"] == "1")
    assert "truncated bgr8" in rig.diagnosis("enhancer")["message"]
    for index in range(1, 8):
        assert np.median(motion_errors(rig.feed(camera, frames[index])[0], dive, index - 1, index)) < 0.5
    rig.wait(lambda: rig.diagnosis("matcher")["status"] == "tracking")
    assert rig.diagnosis("matcher")["backend"].split()[0] in ("cpu", "openvino", "cuda", "tensorrt")


def test_a_flood_is_dropped_and_counted_and_the_newest_frame_wins(rig, frames):
    camera = started(rig, frames[0])
    for index in range(100):
        camera.publish(messages.image(messages.header(next(rig.stamps), "lens"), frames[index % 2]))
        time.sleep(0.003)
    rig.feed(camera, frames[0])
    assert len(rig.heard["matches"]) < 70
    rig.wait(lambda: int(rig.diagnosis("enhancer")["dropped"] or 0) > 20)
    camera.publish(messages.image(messages.header(next(rig.stamps), "lens"), frames[0]))
    assert rig.interrupt(signal.SIGTERM) == [0]


def test_thresholds_reset_and_life_cycle(rig, frames):
    def change(name, value):
        request = [Parameter(name, value=value).to_parameter_msg()]
        return rig.call(SetParameters, "keypoints/set_parameters", parameters=request).results[0]

    camera = started(rig, frames[0])
    assert "between 1 and" in change("max_keypoints", 0).reason
    assert "configured" in change("threads", 1).reason
    assert change("max_keypoints", 200.0).successful
    assert 100 < [rig.feed(camera, frame)[0].width for frame in frames[:2]][1] <= 200
    assert rig.call(Trigger, "matcher/reset").success
    assert [rig.feed(camera, frame)[0].width > 0 for frame in frames[2:4]] == [False, True]
    for step in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_CLEANUP):
        assert rig.call(ChangeState, "keypoints/change_state", transition=Transition(id=step)).success
    assert rig.call(GetState, "keypoints/get_state").current_state.label == "unconfigured"
    assert change("threads", 1).successful
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert rig.call(ChangeState, "keypoints/change_state", transition=Transition(id=step)).success
    assert 100 < rig.feed(camera, frames[4])[0].width <= 200


@pytest.mark.parametrize(
    ("name", "value", "cause"), [("max_keypoint", 9, "did you mean 'max_keypoints'"), ("min_score", 7, "between")]
)
def test_bad_parameters_are_refused(rig, name, value, cause):
    child = rig.start("pipeline_node", {name: value}, stderr=subprocess.PIPE)
    assert cause in child.communicate(timeout=60)[1].decode()
    assert child.returncode == 2


@pytest.mark.parametrize("delay", [0.0, 0.5])
def test_a_signal_while_loading_exits_cleanly(rig, delay):
    child = rig.start("pipeline_node", {}, stderr=subprocess.PIPE)
    rig.wait(lambda: "librcl" in open(f"/proc/{child.pid}/maps").read())  # noqa: SIM115
    time.sleep(delay)
    assert rig.interrupt() == [0]
    assert b"Traceback" not in child.stderr.read()


def test_the_rest_recovers_when_one_process_is_killed(rig, dive, frames):
    camera = started(rig, frames[0], executables=[name for name in SEPARATE if name != "detector_node"])
    rig.children[1].kill()
    started(rig, frames[0], executables=["keypoint_node"])
    matches = [rig.feed(camera, frame)[0] for frame in frames[:2]][1]
    assert (motion_errors(matches, dive, 0, 1) < 2).sum() > 500


def test_a_dead_worker_takes_the_process_down(rig, frames):
    code = "import sys, uw_perception as u; u.Enhancer.alike = lambda *_: sys.exit()"
    code += "; from uw_perception.ros.executables import enhancer_node; enhancer_node()"
    arguments = ["--ros-args", "-r", f"__ns:={rig.node.get_namespace()}"]
    rig.children.append(child := subprocess.Popen([sys.executable, "-c", code, *arguments], stderr=subprocess.PIPE))
    camera, message = rig.camera(), messages.image(messages.header(1, "lens"), frames[0][:32, :32])
    rig.wait(lambda: camera.publish(message) or child.poll() is not None)
    assert child.returncode == 1
    assert b"worker thread of enhancer has died" in child.stderr.read()


def test_tracks_keep_coming_past_a_frozen_subscriber(rig, frames):
    code = "import rclpy, sensor_msgs.msg as m; rclpy.init(); n = rclpy.create_node('viewer')\n"
    for kind, topic in (("Image", "image_enhanced"), ("Image", "image_overlay"), ("PointCloud2", "tracks")):
        code += f"n.create_subscription(m.{kind}, '{rig.node.get_namespace()}/{topic}', id, 10)\n"
    camera = started(rig, frames[0])
    with subprocess.Popen([sys.executable, "-c", code + "rclpy.spin(n)"]) as viewer:
        try:
            rig.wait(lambda: rig.node.count_subscribers("image_overlay"))
            rig.feed(camera, frames[0])
            viewer.send_signal(signal.SIGSTOP)
            counts = [rig.feed(camera, frame, "tracks")[0].width for frame in [*frames, *frames[::-1]] * 2]
        finally:
            viewer.kill()
    assert min(counts) > 50
    assert rig.feed(camera, frames[1], "tracks")[0].width > 50


def test_vins_features_from_compressed_stereo_need_a_calibration_that_fits(rig, dive, frames):
    rig.listen(PointCloud, "feature_tracker/feature")
    rig.start("pipeline_node", {"stereo": True, "compressed": True, "detect": False})
    eyes = [rig.camera(5, CompressedImage, f"{side}image_raw/compressed") for side in ("", "right/")]
    infos = [rig.camera(5, CameraInfo, f"{side}camera_info") for side in ("", "right/")]

    def send(header, camera, index=0):
        for side in (0, 1):
            shifted = messages.header(stamp_ns(header) + side * 10**6, "lens")
            infos[side].publish(messages.camera_info(shifted, camera))
            eyes[side].publish(messages.jpeg(shifted, frames[index + 2 * side]))

    rig.connect(lambda header: send(header, Calibration((320, 240), (9, 9), (1, 1))))
    rig.wait(lambda: "calibration is for 320x240" in rig.diagnosis("matcher")["message"])
    assert not rig.heard["feature_tracker/feature"]
    rig.connect(lambda header: send(header, dive.calibration), "feature_tracker/feature")
    frames_by_id = []
    for index in range(3):
        send(messages.header(stamp := next(rig.stamps), "lens"), dive.calibration, index)
        rig.wait(lambda s=stamp, i=index: rig.answers("feature_tracker/feature" if i else "tracks", s))
        for cloud in rig.answers("feature_tracker/feature", stamp):
            features = {}  # as VINS-Fusion's callback reads it: channels by position, and camera 0 first
            for row, point in enumerate(cloud.points):
                number, camera, u, v, vx, vy, *_ = (cloud.channels[channel].values[row] for channel in range(9))
                features.setdefault(int(number), []).append((int(camera), point.x, point.y, point.z, u, v, vx, vy))
            frames_by_id.append(features)
    before, now = frames_by_id
    assert {tuple(view[0] for view in views) for views in now.values()} == {(0,), (0, 1)}
    old, new = (np.array([seen[key][0] for key in now if key in before]) for seen in (before, now))
    assert len(new) > 100
    assert np.allclose(new[:, 1:4], np.c_[(new[:, 4:6] - (319.5, 239.5)) / 512, np.ones(len(new))], atol=1e-5)
    assert np.allclose(new[:, 6:], (new[:, 1:3] - old[:, 1:3]) / 0.1, atol=1e-4)


def test_two_cameras_in_two_namespaces(rig, tmp_path, frames):
    (tmp_path / "other").mkdir()
    other = Rig(rig.stop, tmp_path / "other")
    try:
        cameras = started(rig, frames[0], max_keypoints=100), started(other, frames[0])
        counts = [
            [r.feed(c, frame)[0].width for r, c in zip((rig, other), cameras, strict=True)] for frame in frames[:2]
        ][1]
    finally:
        other.close()
    assert 40 < counts[0] <= 100 < counts[1]


@pytest.mark.parametrize(
    ("topic", "status", "line"), [("image_raw", 0, "ok    calibration"), ("nothing", 1, "FAULT camera")]
)
def test_the_pre_dive_check(rig, topic, status, line):
    rig.start("replay_node", {"speed": 0.5})
    rig.wait(lambda: rig.node.count_publishers("image_raw"))
    options = ["--topic", f"{rig.node.get_namespace()}/{topic}", "--min-rate", "1"]
    done = subprocess.run([*COMMAND, "check", *options], capture_output=True, text=True, timeout=120)
    assert (done.returncode, line in done.stdout) == (status, True), done.stdout + done.stderr


def test_the_demo_leaves_something_to_look_at(folder_of, frames, tmp_path):
    source = [folder_of(frames[:8]), "--frame-rate-hz", "4", "--out", tmp_path / "demo"]
    subprocess.run([*COMMAND, "demo", *source], check=True, timeout=120)
    assert (tmp_path / "demo/1/index.html").read_text().count("data:image/jpeg") >= 4
    assert cv2.VideoCapture(str(tmp_path / "demo/1/overlay.mp4")).read()[1].shape == (480, 640, 3)


def test_a_short_soak_answers_every_sound_frame():
    done = subprocess.run([*COMMAND, "soak", "--frames", "270"], capture_output=True, text=True, timeout=600)
    assert "270 frames, 3 of them unreadable" in done.stdout
    assert "exit status 0" in done.stdout
