"""keypoints to matches, tracks, VINS features and the overlay."""

from collections import deque
from functools import partial
from typing import Any

from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.msg import PointCloud, PointCloud2
from std_msgs.msg import String
from std_srvs.srv import Trigger

from ..drawing import overlay
from ..io.decode import decode_message
from ..io.messages import read_table, stamp_ns
from ..io.tables import detections_from, features_from, match_rows, track_rows
from ..io.vins import VinsFeatures
from ..results import Detections, Tracking
from ..runtime.cpu import side_by_side
from ..stages.matcher import Matcher
from ..stages.tracker import Tracker
from .cameras import Cameras
from .convert import messages
from .inputs import Input
from .pictures import PicturePublisher
from .stage_node import DEPTH, Packet, StageNode


class MatcherNode(StageNode):
    groups = ("matcher", "tracker")
    stage: Matcher

    def __init__(self, chained: bool = False) -> None:
        super().__init__("matcher", chained)
        self._matches, self._tracks = (
            self.create_publisher(PointCloud2, name, DEPTH) for name in ("matches", "tracks")
        )
        self._status = self.create_publisher(String, "tracking_status", DEPTH)
        self._features = self.create_publisher(PointCloud, "feature_tracker/feature", DEPTH)
        self._overlay = PicturePublisher(self, "image_overlay")
        self.create_service(Trigger, "~/reset", self._reset)
        self._vins, self._boxes, self._resetting = VinsFeatures(), (0, Detections()), False
        self._last: Tracking | None = None
        self._backdrop: Input | None = None
        self._backdrops: deque[Any] = deque(maxlen=8)

    def load(self) -> None:
        self.stage, self._cameras = Matcher(side_by_side(self.settings)), Cameras(self, self.settings)
        self._tracker = Tracker(self.stage, self.settings)

    def connect(self) -> None:
        self._backdrop = None
        if not self.chained:
            self.inputs.append(Input(self, PointCloud2, "keypoints", lambda cloud: self.offer(Packet([cloud]))))
            self.inputs.append(Input(self, PointCloud2, "boxes/all", self._read_boxes))
        self.inputs += self._cameras.subscribe()

    def take_boxes(self, stamp: int, found: Detections) -> None:
        self._boxes = (stamp, found)

    def _recent_boxes(self, stamp: int) -> Detections:
        seen, found = self._boxes
        return found if abs(stamp - seen) <= self.settings.max_gap_s * 1e9 else Detections()

    def process(self, packet: Packet) -> None:
        header, stamp, views = packet.header, stamp_ns(packet.header), packet.features
        if not views:
            rows, size = read_table(packet.messages[0]), self._last.features.size if self._last else (1, 1)
            views = [features_from(rows, camera, size) for camera in range(1 + self.settings.stereo)]
        if self._resetting:
            self._resetting = False
            self._tracker.reset()
        boxes = partial(self._recent_boxes, stamp)
        cameras = self._cameras.for_sizes([view.size for view in views])
        self._tracker.settings, last = self.settings, self._last
        self._last = step = self._tracker(views[0], stamp, boxes, views[1] if views[1:] else None, cameras)
        self._matches.publish(messages.table(header, match_rows(step)))
        self._tracks.publish(messages.table(header, track_rows(step.tracks)))
        self._status.publish(messages.text(step.status))
        advancing = last is not None and stamp > last.stamp_ns  # VINS divides by the time between frames
        if cameras[0] and advancing and len(step.tracks) and self._features.get_subscription_count():
            self._features.publish(messages.point_cloud(header, *self._vins(step.tracks)))
        elif not len(step.tracks):
            self._vins(step.tracks)
        if self._overlay.wanted:
            self.presenter.offer(lambda: self._draw(packet, step, boxes()))

    def tick(self) -> None:
        super().tick()
        if self.active and not self.chained and self._overlay.wanted != bool(self._backdrop):
            if self._backdrop:
                self.inputs.remove(self._backdrop)
                self._backdrop.close()
                self._backdrop = None
            else:
                self._backdrop = Input(self, ImageMessage, "image_enhanced", self._backdrops.append)
                self.inputs.append(self._backdrop)

    def describe(self) -> tuple[list[str], dict[str, Any]]:
        step, problem = self._last, self._cameras.problem
        if not step:
            return [], {}
        warnings = [] if step.status == "tracking" else [f"Tracking is {step.status}."]
        if problem and (self._cameras.offered or self._features.get_subscription_count()):
            warnings.append(f"No undistorted tracks or VINS features: {problem}.")
        values = {"status": step.status, "matches": len(step.matches), "tracks": len(step.tracks)}
        return warnings, {**values, "calibration": problem or "valid"}

    def _read_boxes(self, cloud: Any) -> None:
        self.take_boxes(stamp_ns(cloud.header), detections_from(read_table(cloud)))

    def _draw(self, packet: Packet, step: Tracking, boxes: Detections) -> None:
        fitting = [image for image in self._backdrops.copy() if image.header == packet.header]
        for image in packet.images[:1] or map(decode_message, fitting[-1:]):
            self._overlay.publish(packet.header, overlay(image, step, boxes))

    def _reset(self, request: Any, response: Any) -> Any:
        self._resetting = True
        response.success, response.message = True, "The next frame starts a new chain of matches and new tracks"
        return response
