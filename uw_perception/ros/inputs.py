"""Subscriptions that suit whichever publisher turns up."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import SubscriptionEventCallbacks
from sensor_msgs.msg import CompressedImage, Image

from ..io.messages import stamp_ns
from ..io.pairing import Pairing
from .dds import CAMERA_ADVICE

DEPTH = 5  # callbacks only hand messages on, so this covers a busy moment and is no queue for inference
SILENCE_S = 3.0


class Input:
    """Reliable while every publisher is, since best effort loses large images; best effort as soon as one is not."""

    def __init__(
        self, node: Node, kind: Any, topic: str, deliver: Callable[[Any], None], latched: bool = False
    ) -> None:
        self.node, self.kind, self.topic, self.deliver, self.latched = node, kind, topic, deliver, latched
        self.name = node.resolve_topic_name(topic)
        self.lost, self._heard = 0, time.monotonic()
        self._losing = 0  # rises while more than a quarter of the messages are lost
        self._subscription, self._policies = None, (ReliabilityPolicy.UNKNOWN, DurabilityPolicy.UNKNOWN)
        self.adapt()

    def adapt(self) -> None:
        offers = [info.qos_profile for info in self.node.get_publishers_info_by_topic(self.name)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        kept = self.latched and offers and all(o.durability == DurabilityPolicy.TRANSIENT_LOCAL for o in offers)
        policies = (
            ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            DurabilityPolicy.TRANSIENT_LOCAL if kept else DurabilityPolicy.VOLATILE,
        )
        if policies != self._policies:
            self.close()
            self._policies, qos = policies, QoSProfile(depth=DEPTH, reliability=policies[0], durability=policies[1])
            events = SubscriptionEventCallbacks(incompatible_qos=lambda _: None, message_lost=self._count_lost)
            self._subscription = self.node.create_subscription(
                self.kind, self.topic, self._receive, qos, event_callbacks=events
            )

    def close(self) -> None:
        if self._subscription:
            self.node.destroy_subscription(self._subscription)

    def trouble(self) -> str:
        """Why messages are not arriving, if they are not."""
        best_effort = self._policies[0] == ReliabilityPolicy.BEST_EFFORT
        if time.monotonic() - self._heard < SILENCE_S:
            return (
                f"Frames on {self.name} are being lost on the way. {CAMERA_ADVICE}"
                if best_effort and self._losing > 20
                else ""
            )
        types = {info.topic_type for info in self.node.get_publishers_info_by_topic(self.name)}
        if not types:
            return f"Nothing arrives on {self.name}, and it has no publisher. Check the topic's name and `compressed`."
        advice = CAMERA_ADVICE if best_effort else ""
        return f"Nothing arrives on {self.name}, which is published as {', '.join(sorted(types))}. {advice}".strip()

    def _receive(self, message: Any) -> None:
        self._heard, self._losing = time.monotonic(), max(self._losing - 1, 0)
        self.deliver(message)

    def _count_lost(self, event: Any) -> None:
        self.lost += event.total_count_change
        self._losing = min(self._losing + 3 * event.total_count_change, 100)


def image_inputs(
    node: Node, topic: str, compressed: bool, pairing: Pairing[Any] | None, deliver: Callable[[list[Any]], None]
) -> list[Input]:
    """One camera's images, or pairs of those with the `right/` camera's."""

    def receive(side: int, message: Any) -> None:
        if views := pairing.add(side, stamp_ns(message.header), message) if pairing else [message]:
            deliver(views)

    inputs = []
    for side, name in enumerate([topic, f"right/{topic}"] if pairing else [topic]):
        resolved = node.resolve_topic_name(name)
        if compressed or resolved.endswith("/compressed"):
            inputs.append(
                Input(
                    node, CompressedImage, f"{resolved.removesuffix('/compressed')}/compressed", partial(receive, side)
                )
            )
        else:
            inputs.append(Input(node, Image, name, partial(receive, side)))
    return inputs
