"""The executables. Imports wait until the signal handlers are in place, so that Ctrl-C is clean at any moment."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from ..errors import InputError
from .dds import use_image_profile

SIGNALS = (signal.SIGINT, signal.SIGTERM)
REFUSED = 2  # the exit status for bad settings, which a restart would not mend


@contextmanager
def ros_process(arguments: list[str] | None = None) -> Iterator[threading.Event]:
    """rclpy, started and shut down. The event is set by SIGINT or SIGTERM."""
    stop = threading.Event()
    # `set` is not re-entrant, so a signal that interrupts `wait` must call it from another thread.
    before = {number: signal.signal(number, lambda *_: threading.Thread(target=stop.set).start()) for number in SIGNALS}
    use_image_profile()
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError:
        sys.exit("error: rclpy is missing. Source a ROS 2 installation, or install this package with its [ros] extra.")
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stop
    finally:
        rclpy.shutdown()
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _node_process() -> Iterator[threading.Event]:
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # restored at the end: launch repeats Ctrl-C while Python is exiting
    try:
        with ros_process() as stop:
            yield stop
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(REFUSED)


def _serving(module: str, name: str) -> Callable[[], None]:
    def main() -> None:
        with _node_process() as stop:
            from .serving import serve

            nodes: Any = getattr(import_module(f".{module}", __package__), name)()
            serve(nodes if isinstance(nodes, list) else [nodes], stop)

    return main


pipeline_node = _serving("serving", "chained_nodes")
enhancer_node = _serving("enhancer_node", "EnhancerNode")
detector_node = _serving("detector_node", "DetectorNode")
keypoint_node = _serving("keypoint_node", "KeypointNode")
matcher_node = _serving("matcher_node", "MatcherNode")


def replay_node() -> None:
    with _node_process() as stop:
        from .replay_node import ReplayNode

        node = ReplayNode()
        node.play(stop)
        node.destroy_node()
