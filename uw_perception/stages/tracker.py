"""Everything that spans frames: the chain of matches, its breaks, and the tracks along it."""

from collections.abc import Callable, Sequence

import numpy as np

from ..arrays import Array, Ints
from ..calibration import Calibration
from ..results import Detections, Features, Matches, Status, Tracking, Tracks
from ..settings import Settings
from .animals import off_animals
from .rigid import verified
from .tracks import TrackTable

HEALTHY_TRACKS = 30


class Tracker:
    def __init__(self, match: Callable[[Features, Features], Matches], settings: Settings) -> None:
        self.match, self.settings = match, settings
        self._table: TrackTable | None = None
        self.reset()

    def reset(self) -> None:
        """Break the chain. Ids go on counting, so that none is taken for an earlier track's."""
        self._previous: Features | None = None
        self._stamp_ns = self._skipped = 0

    def __call__(
        self,
        features: Features,
        stamp_ns: int,
        boxes: Callable[[], Detections] = Detections,
        right: Features | None = None,
        calibrations: Sequence[Calibration | None] = (None, None),
    ) -> Tracking:
        """`boxes` is called only after matching, so that a detector working meanwhile has as long as possible."""
        previous, previous_stamp_ns = self._previous, self._stamp_ns
        elapsed_s = (stamp_ns - previous_stamp_ns) / 1e9
        if previous is None or previous.size != features.size or not 0 <= elapsed_s <= self.settings.max_gap_s:
            previous = Features(features.keypoints[:0], features.scores[:0], features.descriptors[:0], features.size)
            previous_stamp_ns = stamp_ns
            self._restart(previous)
        self._previous, self._stamp_ns = features, stamp_ns
        matches = self.match(previous, features)
        usable = off_animals(previous, features, matches, boxes())
        links = verified(previous, features, matches, usable)
        linked = self._advance(previous, features, links, usable)
        tracks = self._observe(stamp_ns, right, calibrations) if linked else Tracks()
        status: Status = "tracking" if len(tracks) >= min(HEALTHY_TRACKS, self.settings.max_tracks / 2) else "degraded"
        if not linked and not self._skipped:
            status = "lost"
        return Tracking(stamp_ns, features, previous, previous_stamp_ns, matches, len(links), tracks, status)

    def _restart(self, anchor: Features) -> TrackTable:
        self._table, self._skipped = TrackTable(anchor, self._table.next_id if self._table else 0), 0
        return self._table

    def _advance(self, previous: Features, features: Features, links: Ints, usable: Array) -> bool:
        """Carry the tracks into this frame, across the bad frames before it if there were any."""
        table = self._table
        assert table
        if self._skipped:
            bridge = verified(table.anchor, features, self.match(table.anchor, features), usable)
            if len(bridge):
                links = bridge
            elif len(links):
                table = self._restart(previous)
        if len(links):
            table.advance(features, links, usable, self._skipped, self.settings)
            self._skipped = 0
        elif len(table.rows) and self._skipped < self.settings.bridge_frames:
            self._skipped += 1
        else:
            self._restart(features)
        return len(links) > 0

    def _observe(self, stamp_ns: int, right: Features | None, calibrations: Sequence[Calibration | None]) -> Tracks:
        table = self._table
        assert table
        seen = table.rows["row"] >= 0
        tracks, left = table.rows[seen], table.anchor
        partners = np.full((len(left), 2), np.nan, np.float32)
        if right is not None:
            pairs = verified(left, right, self.match(left, right), np.ones(len(right), bool))
            partners[pairs[:, 0]] = right.keypoints[pairs[:, 1]]
        xy, plane = np.stack([tracks["xy"], partners[tracks["row"]]]), np.full((2, len(tracks), 2), np.nan)
        for side, calibration in enumerate(calibrations):
            if calibration:
                found = np.isfinite(xy[side, :, 0])
                plane[side, found] = calibration.normalise(xy[side, found])
        seconds = (stamp_ns - tracks["stamp_ns"][:, None]) / 1e9
        velocity = (plane - tracks["plane"].swapaxes(0, 1)) / np.where(seconds > 0, seconds, np.nan)
        table.rows["plane"][seen], table.rows["stamp_ns"][seen] = plane.swapaxes(0, 1), stamp_ns
        columns = (values[side].astype(np.float32) for side in (0, 1) for values in (xy, plane, velocity))
        return Tracks(tracks["id"].copy(), tracks["age"].copy(), *columns)
