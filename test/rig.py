"""A camera and a listener for nodes that run as real processes."""

import itertools
import os
import signal
import time
from collections import defaultdict

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2

from uw_perception.io.messages import read_table, stamp_ns
from uw_perception.ros.convert import messages
from uw_perception.ros.harness import Harness

SEPARATE = ("matcher_node", "keypoint_node", "detector_node", "enhancer_node")
_numbers = itertools.count()


class Rig(Harness):
    def __init__(self, stop, folder, namespace=None):
        super().__init__(Node("rig", namespace=namespace or f"/test_{os.getpid()}_{next(_numbers)}"), stop, folder)
        self.heard, self.stamps = defaultdict(list), itertools.count(10**11 + 7, 10**8)
        self.listen(DiagnosticArray, "/diagnostics")
        for topic in ("matches", "tracks"):
            self.listen(PointCloud2, topic)

    def listen(self, kind, topic, qos=50):
        self.node.create_subscription(kind, topic, self.heard[topic].append, qos)

    def camera(self, qos=5, kind=Image, topic="image_raw"):
        return self.node.create_publisher(kind, topic, qos)

    def wait(self, condition, seconds=60):
        assert self.spin_until(condition, seconds), f"timed out; exit statuses {[c.poll() for c in self.children]}"

    def pause(self, seconds):
        self.spin_until(lambda: False, seconds)

    def answers(self, topic, stamp):
        return [message for message in self.heard[topic] if stamp_ns(message.header) == stamp]

    def connect(self, send, *topics):
        """Sends until each topic has answered, since discovery takes its time, then steps the clock past a break."""
        deadline, counts = (
            time.monotonic() + 60,
            {topic: len(self.heard[topic]) for topic in ("matches", "tracks", *topics)},
        )
        stamp = None
        while not (self.answers("matches", stamp) and all(len(self.heard[t]) > n for t, n in counts.items())):
            assert time.monotonic() < deadline, f"no answer; exit statuses {[c.poll() for c in self.children]}"
            send(messages.header(stamp := next(self.stamps), "lens"))
            self.spin_until(lambda sent=stamp: self.answers("matches", sent), 1.5)
            self.pause(0.3)
        self.pause(0.5)
        self.stamps = itertools.count(next(self.stamps) + 10**10, 10**8)

    def feed(self, camera, image, *topics):
        """One frame, and each topic's answer to it."""
        stamp, topics = next(self.stamps), topics or ["matches"]
        camera.publish(messages.image(messages.header(stamp, "lens"), image))
        self.wait(lambda: all(self.answers(topic, stamp) for topic in topics))
        return [self.answers(topic, stamp)[0] for topic in topics]

    def diagnosis(self, node):
        """The newest report of one node: its values, and its message."""
        name = f"{self.node.get_namespace()}/{node}"
        reports = [status for array in self.heard["/diagnostics"] for status in array.status if status.name == name]
        if not reports:
            return defaultdict(str)
        return defaultdict(str, {pair.key: pair.value for pair in reports[-1].values}, message=reports[-1].message)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, service)
        self.wait(client.service_is_ready)
        self.pause(0.2)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done)
        return future.result()

    def interrupt(self, number=signal.SIGINT):
        running = [child for child in self.children if child.poll() is None]
        for child in running:
            child.send_signal(number)
        return [child.wait(30) for child in running]


def motion_errors(cloud, dive, source, target):
    rows = read_table(cloud)
    expected = dive.transfer(np.c_[rows["prev_x"], rows["prev_y"]], source, target)
    return np.linalg.norm(expected - np.c_[rows["x"], rows["y"]], axis=1)
