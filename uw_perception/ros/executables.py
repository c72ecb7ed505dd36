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

REFUSED = 2  # the exit status for bad settings, which a restart would not mend


@contextmanager
def ros_process(arguments: list[str] | None = None) -> Iterator[threading.Event]:
    """rclpy, started and shut down. The event is set by SIGINT or SIGTERM."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())  # `set` is not re-entrant
    use_image_profile()
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions
    except ImportError:
        sys.exit("error: rclpy is missing. Source a ROS 2 installation, or install this package with its [ros] extra.")
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield stop
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(REFUSED)
    finally:
        rclpy.shutdown()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)  # launch repeats the terminal's Ctrl-C while Python is exiting


def _serving(module: str, name: str) -> Callable[[], None]:
    def main() -> None:
        with ros_process() as stop:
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
    with ros_process() as stop:
        from .replay_node import ReplayNode

        node = ReplayNode()
        node.play(stop)
        node.destroy_node()
