"""Runs nodes in this process until it is told to stop."""

import sys
import threading
import time

from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn

from ..errors import InputError
from ..memory import keep_freed_memory
from .detector_node import DetectorNode
from .enhancer_node import EnhancerNode
from .keypoint_node import KeypointNode
from .matcher_node import MatcherNode
from .stage_node import TICK_S, StageNode


def chained_nodes() -> list[StageNode]:
    """All four, passing arrays in memory, listed so that the one that subscribes to the camera starts last.

    One thread takes a frame from the enhancer to the matcher before it takes another, so no stage works on a frame
    that the next would drop. The detector has its own, runs beside the matcher, and is never waited for.
    """
    enhancer, detector = EnhancerNode(), DetectorNode(chained=True)
    keypoints, matcher = KeypointNode(chained=True), MatcherNode(chained=True)
    enhancer.followers = [keypoints.run]
    keypoints.followers = [detector.offer, matcher.run]
    detector.on_boxes = matcher.take_boxes
    return [matcher, keypoints, detector, enhancer]


def serve(nodes: list[StageNode], stop: threading.Event) -> None:
    keep_freed_memory()
    sys.setswitchinterval(0.0005)  # at the default, each return from a network can wait 5 ms for the interpreter
    executor = SingleThreadedExecutor()  # the multi-threaded one adds 60 ms and drops a third of the frames
    try:
        for node in nodes:
            executor.add_node(node)
            if node.get_parameter("autostart").value is not False and not stop.is_set():
                if node.trigger_configure() != TransitionCallbackReturn.SUCCESS:
                    raise InputError(f"{node.get_name()} could not be configured; see above")
                node.trigger_activate()
        due = time.monotonic()
        while not stop.is_set():
            executor.spin_once(max(due - time.monotonic(), 0))
            if time.monotonic() >= due:
                due = time.monotonic() + TICK_S
                for node in nodes:
                    node.tick()
    finally:
        for node in reversed(nodes):
            node.close()
        executor.shutdown()
        for node in nodes:
            node.destroy_node()
