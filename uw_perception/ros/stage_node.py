"""What the four nodes share: life cycle, parameters, a worker thread and diagnostics."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from ..arrays import Image
from ..errors import InputError
from ..images import EightBit
from ..io.decode import decode_message
from ..io.messages import stamp_ns
from ..io.pairing import Pairing
from ..results import Features
from ..settings import NodeSettings
from ..stages.base import Stage
from . import parameters
from .health import Health
from .inputs import Input, image_inputs
from .worker import Worker

DEPTH = 10  # outputs are reliable, which reliable and best-effort subscribers both accept
TICK_S, TICKS_A_REPORT = 0.1, 10


@dataclass
class Packet:
    """One frame on its way through the nodes. Lists hold the left view, then the right if there is one."""

    messages: list[Any]  # as they arrived at this process
    arrived: float = field(default_factory=time.monotonic)
    images: list[Image] = field(default_factory=list)
    features: list[Features] = field(default_factory=list)

    @property
    def header(self) -> Any:
        return self.messages[0].header


class StageNode(LifecycleNode):
    groups: ClassVar[tuple[str, ...]]  # of the settings that are its parameters, beside the common ones

    def __init__(self, name: str, chained: bool = False) -> None:
        """A `chained` node is handed its packets in memory, by a node that lists it among its `followers`."""
        super().__init__(name)
        self.chained, self.followers = chained, list[Callable[[Packet], None]]()
        self.settings, self.health, self.inputs = NodeSettings(), Health(), list[Input]()
        self.stage: Stage | None = None
        self.pairing: Pairing[Any] | None = None
        self.configured = self.active = False
        self.worker = Worker(name, self.run)
        self.presenter = Worker[Callable[[], None]](f"{name} pictures", self._attempt)  # so they delay no result
        self._eight_bit, self._ticks, self._warned, self._backend = EightBit(), 0, list[str](), ""
        self._names = NodeSettings.names("runtime", "pipeline", "node", *self.groups)
        parameters.declare(self, self._names)
        self.add_on_set_parameters_callback(self._change)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", DEPTH)

    def load(self) -> None:
        """Build the stage from `self.settings`."""
        raise NotImplementedError

    def connect(self) -> None:
        """Add the node's subscriptions to `self.inputs`, the frames' first."""
        raise NotImplementedError

    def process(self, packet: Packet) -> None:
        raise NotImplementedError

    def describe(self) -> tuple[list[str], dict[str, Any]]:
        """The node's own warnings and values for diagnostics."""
        return [], {}

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        try:
            self.settings = parameters.read(self, self._names)
            self.load()
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(_explain(error))
            return TransitionCallbackReturn.FAILURE
        self.get_logger().info("Ready" if self.stage else "Switched off")
        self.configured = True
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = True
        self.connect()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = False
        while self.inputs:
            self.inputs.pop().close()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stage, self.configured = None, False
        return TransitionCallbackReturn.SUCCESS

    def subscribe_to_images(self, topic: str, compressed: bool = False, stereo: bool = False) -> None:
        self.pairing = Pairing(self.settings.stereo_tolerance_s) if stereo else None
        self.inputs += image_inputs(self, topic, compressed, self.pairing, lambda views: self.offer(Packet(views)))

    def images_of(self, packet: Packet) -> list[Image]:
        return packet.images or [self._eight_bit(decode_message(message)) for message in packet.messages]

    def offer(self, packet: Packet) -> None:
        self.worker.offer(packet)

    def run(self, packet: Packet) -> None:
        """Process a packet on the calling thread, and pass it on."""
        if not (self.active and self._attempt(lambda: self.process(packet))):
            return
        self.health.succeed(packet.arrived, (self.get_clock().now().nanoseconds - stamp_ns(packet.header)) / 1e9)
        for follower in self.followers:
            follower(packet)

    def tick(self) -> None:
        """Called every TICK_S of real time, since a timer would stand still with a paused simulation."""
        if self.worker.died or self.presenter.died:
            raise RuntimeError(f"a worker thread of {self.get_name()} has died")
        for source in self.inputs:
            source.adapt()
        self._ticks += 1
        if self.active and self._ticks % TICKS_A_REPORT == 0:
            self._report()

    def close(self) -> None:
        self.worker.stop()
        self.presenter.stop()

    def _attempt(self, job: Callable[[], None]) -> bool:
        """A failure costs this frame alone."""
        try:
            job()
        except Exception as error:
            self.health.fail(f"A frame failed: {error}")
            self.get_logger().error(f"A frame failed: {_explain(error)}", throttle_duration_sec=5.0)
            return False
        return True

    def _report(self) -> None:
        warnings, values = self.describe()
        frames = [] if self.chained else self.inputs[: 2 if self.pairing else 1]
        warnings += filter(None, [source.trouble() for source in frames])
        if self.stage:
            values["backend"] = self.stage.graph.describe()
            warnings += self.stage.graph.warnings()
            if values["backend"] != self._backend:
                self._backend = values["backend"]
                self.get_logger().info(f"Back end: {self._backend}")
        values["dropped"] = self.worker.dropped + (self.pairing.unpaired if self.pairing else 0)
        values["lost"] = sum(source.lost for source in frames)
        for warning in warnings:
            if warning not in self._warned:
                self.get_logger().warning(warning)
        self._warned = warnings
        report = DiagnosticArray(status=[self.health.status(self.get_fully_qualified_name(), warnings, values)])
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _change(self, changes: list[Any]) -> SetParametersResult:
        try:
            self.settings = parameters.apply(self.settings, changes, self.configured)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self.stage:
            self.stage.settings = self.settings
        return SetParametersResult(successful=True)


def _explain(error: Exception) -> str:
    return str(error) if isinstance(error, InputError) else traceback.format_exc()
