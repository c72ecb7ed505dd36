"""`uw-perception check`: what can be found wrong before a dive."""

import statistics
import time
from itertools import pairwise
from typing import Any

from ..errors import InputError
from ..evaluation.bench import backends, footage, measure
from ..images import size_of
from ..io.decode import decode_message
from ..io.messages import stamp_ns
from ..io.topics import camera_info_topic
from ..pipeline import Pipeline
from ..settings import NodeSettings, Settings
from .executables import ros_process

TIMED_FRAMES = 30
FIRST_FRAME_S = 10.0  # some drivers start the camera only once there is a subscriber
USUAL_SIZE = (640, 480)


def check(settings: Settings, topic: str, info_topic: str, min_rate: float, seconds: float) -> bool:
    """Prints one line a finding. True if none is a fault."""
    faults = []

    def finding(subject: str, good: bool, text: str) -> None:
        faults.append(not good)
        print(f"{'ok   ' if good else 'FAULT'} {subject}: {text}", flush=True)

    remaps = [f"image_raw:={topic}", f"camera_info:={info_topic or camera_info_topic(topic)}"]
    with ros_process(["--ros-args", *(word for remap in remaps for word in ("-r", remap))]) as stop:
        size = _check_camera(NodeSettings(**vars(settings)), min_rate, seconds, stop, finding)
    if stop.is_set():
        raise KeyboardInterrupt
    try:
        pipeline = Pipeline(settings, calibration="", right_calibration="")
        taken = statistics.median(measure(pipeline, footage(size), TIMED_FRAMES)["total"])
    except InputError as error:
        finding("networks", False, str(error))
        return False
    warnings = [warning for stage in pipeline.stages for warning in stage.graph.warnings()]
    finding("networks", not warnings, " ".join(warnings) or backends(pipeline).replace("\n", ", "))
    finding("speed", 1e3 / taken >= min_rate, f"{taken:.1f} ms a frame at {size[0]}x{size[1]}")
    return not any(faults)


def _check_camera(settings: NodeSettings, min_rate: float, seconds: float, stop: Any, finding: Any) -> tuple[int, int]:
    from rclpy import spin_once
    from rclpy.node import Node

    from .cameras import Cameras
    from .inputs import image_inputs

    node, arrivals, newest = Node("uw_check"), list[tuple[float, int]](), list[Any]()

    def receive(views: list[Any]) -> None:
        arrivals.append((time.monotonic(), stamp_ns(views[0].header)))
        newest[:] = views

    cameras = Cameras(node, settings)
    inputs = image_inputs(node, "image_raw", False, None, receive) + cameras.subscribe()
    deadline = time.monotonic() + FIRST_FRAME_S
    while time.monotonic() < deadline and not stop.is_set():
        spin_once(node, timeout_sec=0.05)
        for source in inputs:
            source.adapt()
        if arrivals:
            deadline = arrivals[0][0] + seconds
    try:
        if not newest:
            raise InputError(inputs[0].trouble() or f"Nothing arrives on {inputs[0].name}.")
        size = size_of(decode_message(newest[0]))
    except InputError as error:
        finding("camera", False, str(error))
        return USUAL_SIZE
    trouble, rate = inputs[0].trouble(), (len(arrivals) - 1) / (deadline - arrivals[0][0])
    finding("camera", not trouble, trouble or f"{size[0]}x{size[1]} on {inputs[0].name}")
    finding("rate", rate >= min_rate, f"{rate:.1f} frames a second")
    rising = all(a[1] < b[1] for a, b in pairwise(arrivals))
    finding("stamps", rising, "rising" if rising else "zero, repeated or stepping back")
    cameras.for_sizes([size])
    finding("calibration", not cameras.problem, cameras.problem or "fits the frames")
    return size
