"""The real launch file under launch_testing, read with ROS's own message libraries."""

import os
import tempfile
import threading
import unittest
from pathlib import Path

import launch_testing
import numpy as np
import pytest
import rclpy
from ament_index_python import get_package_share_directory
from launch import LaunchDescription
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rig import Rig
from sensor_msgs_py.point_cloud2 import read_points
from vision_msgs.msg import Detection2DArray

from uw_perception.ros.convert import messages
from uw_perception.ros.dds import use_image_profile
from uw_perception.simulation.dive import Dive


@pytest.mark.launch_test
@launch_testing.parametrize("separate", ["false", "true"])
def generate_test_description(separate):
    namespace = f"/launch_{os.getpid()}_{separate}"
    file = Path(get_package_share_directory("uw_perception"), "launch/pipeline.launch.py")
    arguments = {"namespace": namespace, "image_topic": "down/image", "separate_processes": separate}
    arguments |= {"max_keypoints": "500", "min_score": "0.01"}
    pipeline = IncludeLaunchDescription(PythonLaunchDescriptionSource(str(file)), launch_arguments=arguments.items())
    return LaunchDescription([pipeline, launch_testing.actions.ReadyToTest()]), {"namespace": namespace}


class TestRunning(unittest.TestCase):
    def test_known_motion_comes_back(self, namespace):
        use_image_profile()  # Fast DDS reads it once a process, and the later tests' cameras need it
        rclpy.init()
        self.addCleanup(rclpy.shutdown)
        rig, dive = Rig(threading.Event(), Path(tempfile.gettempdir()), namespace), Dive(level=2)
        self.addCleanup(rig.close)
        rig.listen(Detection2DArray, "detections")
        camera = rig.camera(topic="down/image")
        rig.connect(lambda header: camera.publish(messages.image(header, dive.image(0))), "detections")
        matches, tracks, found = [rig.feed(camera, dive.image(i), "matches", "tracks", "detections") for i in (0, 1)][1]
        rows = read_points(matches, skip_nans=True)
        expected = dive.transfer(np.c_[rows["prev_x"], rows["prev_y"]], 0, 1)
        assert 300 < (np.linalg.norm(expected - np.c_[rows["x"], rows["y"]], axis=1) < 2).sum() <= 500
        assert len(read_points(tracks, skip_nans=True)) > 80
        best = found.detections[0]
        assert best.results[0].hypothesis.class_id.isalpha()
        assert 0 < best.bbox.center.position.x < 640


@launch_testing.post_shutdown_test()
class TestExit(unittest.TestCase):
    def test_every_process_exits_cleanly(self, proc_info):
        launch_testing.asserts.assertExitCodes(proc_info)
