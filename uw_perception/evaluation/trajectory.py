"""Camera poses over time: TUM files, and the error against true ones."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from ..arrays import Array
from ..errors import InputError
from ..io.bag import Bag, deserialise
from ..io.messages import stamp_ns

POSE_TYPES = ("geometry_msgs/PoseStamped", "geometry_msgs/PoseWithCovarianceStamped", "nav_msgs/Odometry")
CAMERA_POSES = "/camera/pose"  # as `simulate` writes them; any other body's would need an extrinsic
INTERVAL_S = 1.0  # over which the relative error is taken
MAX_TRUTH_GAP_S = 1.0
MIN_POSES = 5


@dataclass(frozen=True)
class Trajectory:
    rows: Array  # (N, 8) seconds, position, quaternion xyzw; camera to world

    @staticmethod
    def of(rows: Array | list[list[float]]) -> "Trajectory":
        """In order of time, without repeated stamps."""
        table = np.array(rows, float).reshape(-1, 8)
        return Trajectory(table[np.unique(table[:, 0], return_index=True)[1]])

    @property
    def seconds(self) -> Array:
        return self.rows[:, 0]

    @property
    def positions(self) -> Array:
        return self.rows[:, 1:4]

    @property
    def rotations(self) -> Rotation:
        return Rotation.from_quat(self.rows[:, 4:])

    def of_camera(self, extrinsic: Array) -> "Trajectory":
        """From a body's poses, and the camera's pose on the body as position and quaternion."""
        turned = self.rotations * Rotation.from_quat(extrinsic[3:])
        return Trajectory(np.c_[self.seconds, self.positions + self.rotations.apply(extrinsic[:3]), turned.as_quat()])

    def at(self, seconds: Array) -> "Trajectory":
        positions = [np.interp(seconds, self.seconds, axis) for axis in self.positions.T]
        return Trajectory(
            np.column_stack([seconds, *positions, Slerp(self.seconds, self.rotations)(seconds).as_quat()])
        )

    def covers(self, seconds: Array) -> Array:
        after = np.searchsorted(self.seconds, seconds).clip(1, len(self.rows) - 1)
        start, end = self.seconds[after - 1], self.seconds[after]
        return (start <= seconds) & (seconds <= end) & (end - start <= MAX_TRUTH_GAP_S)


def write_tum(path: Path, trajectory: Trajectory) -> None:
    np.savetxt(path, trajectory.rows, "%.9f")


def read_tum(path: Path) -> Trajectory:
    try:
        lines = path.read_text("utf-8-sig").replace(",", " ").splitlines()
        return _checked(np.loadtxt(lines, ndmin=2), path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is not a TUM trajectory (t tx ty tz qx qy qz qw): {error}") from None


def read_bag_poses(bag: Bag, topic: str) -> Trajectory:
    rows = []
    for record in bag.records([topic]):
        message = deserialise(record)
        pose = getattr(message.pose, "pose", message.pose)
        p, q = pose.position, pose.orientation
        rows.append([(stamp_ns(message.header) or record.time_ns) / 1e9, p.x, p.y, p.z, q.x, q.y, q.z, q.w])
    return _checked(np.array(rows, float).reshape(-1, 8), topic)


def true_poses(bag: Bag | None, where: str | None, extrinsic: list[float] | None) -> Trajectory | None:
    """The camera's, from the named topic or file. With neither, from a bag's only pose topic, if its body is known."""
    topics = bag.topics(*POSE_TYPES) if bag else []
    if where and not Path(where).is_file() and "/" + where.lstrip("/") not in topics:
        raise InputError(f"--poses {where} is neither a file nor a pose topic (here: {', '.join(topics) or 'none'})")
    if where and Path(where).is_file():
        poses = read_tum(Path(where))
    elif bag and where:
        poses = read_bag_poses(bag, "/" + where.lstrip("/"))
    elif bag and len(topics) == 1 and (extrinsic or topics[0] == CAMERA_POSES):
        poses = read_bag_poses(bag, topics[0])
    else:
        return None
    if extrinsic and not any(extrinsic[3:]):
        raise InputError("the extrinsic's quaternion is all zero")
    return poses.of_camera(np.array(extrinsic)) if extrinsic else poses


def _checked(rows: Array, origin: object) -> Trajectory:
    if rows.shape[1] == 8:
        poses = Trajectory.of(rows[np.isfinite(rows).all(1) & rows[:, 4:].any(1)])
        if len(poses.rows) > 1:
            return poses
    raise InputError(f"{origin} has fewer than two poses of eight numbers")


def score(stretches: list[Trajectory], truth: Trajectory) -> dict[str, float]:
    """RMS errors, each unbroken stretch aligned on its own with scale. Empty if no stretch overlaps the truth."""
    absolute, relative, turned = [], [], []
    for stretch in stretches:
        ours = Trajectory(stretch.rows[truth.covers(stretch.seconds)])
        if len(ours.rows) < MIN_POSES:
            continue
        true = truth.at(ours.seconds)
        a, b = (poses.positions - poses.positions.mean(0) for poses in (ours, true))
        u, singular, vt = np.linalg.svd(b.T @ a)  # Umeyama's alignment
        signs = np.array([1, 1, np.sign(np.linalg.det(u @ vt))])
        scale = singular @ signs / max(np.square(a).sum(), 1e-12)
        absolute += list(np.linalg.norm(scale * a @ (u * signs @ vt).T - b, axis=1))
        later = np.searchsorted(ours.seconds, ours.seconds + INTERVAL_S - 1e-4)
        first, second = np.flatnonzero(later < len(later)), later[later < len(later)]
        if len(first):
            (move, turn), (true_move, true_turn) = (_between(poses, first, second) for poses in (ours, true))
            relative += list(np.linalg.norm(scale * move - true_move, axis=1))
            turned += list(np.degrees((turn.inv() * true_turn).magnitude()))
    errors = {"ate_m": absolute, "rpe_m": relative, "rpe_deg": turned}
    return {name: float(np.sqrt(np.mean(np.square(values)))) for name, values in errors.items() if values}


def _between(poses: Trajectory, first: Array, second: Array) -> tuple[Array, Rotation]:
    back = poses.rotations[first].inv()
    return back.apply(poses.positions[second] - poses.positions[first]), back * poses.rotations[second]
