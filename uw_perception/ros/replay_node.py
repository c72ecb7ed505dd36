"""Plays a bag, a video, a folder or the built-in dive as a camera."""

import threading
import time

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from ..errors import InputError
from ..images import EightBit, as_bgr
from ..io.sources import BUILT_IN, Frame, Source
from ..schema import convert
from ..settings import Settings
from .convert import messages
from .parameters import declare_one

SETTLE_S = 1.0  # for the rest of the pipeline to find each other, and to finish the last frame
LONGEST_PAUSE_S = 1.0


class ReplayNode(Node):
    def __init__(self) -> None:
        super().__init__("replay")
        defaults = {"source": BUILT_IN, "topic": "", "right_topic": "", "speed": 1.0, "loop": False}
        defaults["frame_rate_hz"] = Settings.frame_rate_hz
        source, topic, right_topic, self.speed, self.loop, rate = (
            convert(name, declare_one(self, name, default), type(default)) for name, default in defaults.items()
        )
        if self.speed <= 0:
            raise InputError(f"speed must be above 0, not {self.speed}")
        self.source = Source(source, Settings(frame_rate_hz=rate), topic, right_topic)
        self._cameras = [
            (
                self.create_publisher(Image, f"{side}image_raw", 5),
                self.create_publisher(CameraInfo, f"{side}camera_info", 5),
            )
            for side in ["", "right/"][: 1 + bool(right_topic)]
        ]
        self._clock_topic = (
            self.create_publisher(Clock, "/clock", 5) if self.get_parameter("use_sim_time").value else None
        )
        self._eight_bit = EightBit()

    def play(self, stop: threading.Event) -> None:
        """Returns at the end of the source, or when stopped. It starts once somebody listens."""
        while not self._cameras[0][0].get_subscription_count() and not stop.wait(0.05):
            pass
        stop.wait(SETTLE_S)
        while not stop.is_set():
            due, last_ns = time.monotonic(), None
            for frame in self.source:
                step = (
                    0 if last_ns is None else min(max(frame.stamp_ns - last_ns, 0) / 1e9 / self.speed, LONGEST_PAUSE_S)
                )
                due, last_ns = max(due + step, time.monotonic()), frame.stamp_ns
                if stop.wait(due - time.monotonic()):
                    return
                self._publish(frame)
            if not self.loop:
                break
        stop.wait(SETTLE_S)

    def _publish(self, frame: Frame) -> None:
        for view, (images, infos) in zip(filter(None, [frame, frame.right]), self._cameras, strict=True):
            header = messages.header(view.stamp_ns, view.frame_id)
            if self._clock_topic:
                self._clock_topic.publish(Clock(clock=header.stamp))
            if view.calibration:
                infos.publish(messages.camera_info(header, view.calibration))
            try:
                images.publish(messages.image(header, as_bgr(self._eight_bit(view.read()))))
            except InputError as error:
                self.get_logger().warning(f"Skipped {view.name}: {error}", throttle_duration_sec=5.0)
