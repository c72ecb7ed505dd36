"""The real nodes as child processes on this host, for the demo and the soak."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from ..errors import InputError
from .dds import stay_on_this_host
from .executables import ros_process


class Harness:
    """One node in this process, in a namespace of its own with the children that it starts."""

    def __init__(self, node: Any, stop: Any, folder: Path) -> None:
        from rclpy.executors import SingleThreadedExecutor

        self.node, self.stop, self.folder = node, stop, folder
        self.children: list[subprocess.Popen[bytes]] = []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(node)

    def start(self, executable: str, parameters: dict[str, Any], **options: Any) -> "subprocess.Popen[bytes]":
        file = self.folder / f"{executable}.yaml"
        values = {name: value for name, value in parameters.items() if value != ()}  # ROS has no empty list
        file.write_text(yaml.safe_dump({"/**": {"ros__parameters": {"use_sim_time": False, **values}}}))
        code = f"from {__package__}.executables import {executable}; {executable}()"
        arguments = ["--ros-args", "-r", f"__ns:={self.node.get_namespace()}", "--params-file", str(file)]
        self.children.append(subprocess.Popen([sys.executable, "-c", code, *arguments], **options))
        return self.children[-1]

    def spin_until(self, done: Callable[[], Any], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if self.stop.is_set() or time.monotonic() > deadline:
                return False
            self._executor.spin_once(min(0.02, seconds))
        return True

    def await_pipeline(self, seconds: float = 120) -> None:
        def ended() -> bool:
            return any(child.poll() is not None for child in self.children)

        ready = self.spin_until(lambda: self.node.count_subscribers("image_raw") or ended(), seconds)
        if self.stop.is_set():
            raise KeyboardInterrupt
        if not ready or ended():
            raise InputError("the nodes did not start; their own message is above")

    def close(self) -> None:
        for child in self.children:
            child.send_signal(signal.SIGINT)
        for child in self.children:
            try:
                child.wait(15)
            except subprocess.TimeoutExpired:
                child.kill()
        self._executor.shutdown()
        self.node.destroy_node()


@contextmanager
def local_harness(name: str, folder: Path) -> Iterator[Harness]:
    stay_on_this_host()
    with ros_process([]) as stop:
        from rclpy.node import Node

        harness = Harness(Node(name, namespace=f"/uw_{name}_{os.getpid()}"), stop, folder)
        try:
            yield harness
        finally:
            harness.close()
