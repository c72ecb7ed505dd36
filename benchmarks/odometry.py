"""Tracks beside the classic front ends on rendered dives: relative pose error, track length and drift."""

import argparse

import numpy as np
from scipy.spatial.transform import Rotation

from uw_perception import Pipeline, Settings
from uw_perception.evaluation.baselines import Baseline
from uw_perception.evaluation.record import Record
from uw_perception.evaluation.trajectory import Trajectory
from uw_perception.io.sources import dive_frames
from uw_perception.results import Tracking
from uw_perception.simulation.dive import Dive

DRIFT_FRAMES = 100


def front_ends(names: tuple[str, ...]) -> dict[str, Pipeline | Baseline]:
    return {"uw_perception": Pipeline(), **{name: Baseline(name, Settings()) for name in names}}


def odometry(dive: Dive) -> dict[str, list[float]]:
    fronts, poses = front_ends(Baseline.NAMES), []
    records = {name: Record(name) for name in fronts}
    for index, frame in enumerate(dive_frames(dive)):
        image, camera = frame.read(), dive.camera(index)
        poses.append([frame.stamp_ns / 1e9, *camera.position, *Rotation.from_matrix(camera.rotation).as_quat()])
        for name, front in fronts.items():
            records[name].add(front(image, frame.stamp_ns, calibration=frame.calibration), 0, frame.calibration)
    summaries = {name: record.summary(Trajectory.of(poses)) for name, record in records.items()}
    return {
        name: [1e3 * s["odometry"].get("rpe_m", np.inf), 100 * s["odometry"]["coverage"], s["median_track_length"]]
        for name, s in summaries.items()
    }


def drift(dive: Dive) -> None:
    """Back and forth over the same ground, since no track stays in view for so long on a straight line."""
    order, fronts = list(np.abs(np.arange(DRIFT_FRAMES + 2) % 20 - 10)), front_ends(("klt",))
    steps: dict[str, list[Tracking]] = {name: [] for name in fronts}
    rng = np.random.default_rng(0)
    for count, index in enumerate(order):
        image = (dive.image(index) + rng.normal(0, 1.5, dive.size[::-1])[..., None]).clip(0, 255).astype(np.uint8)
        for name, front in fronts.items():
            steps[name].append(front(image, count * 10**8))
    for name, (_, first, *_, last) in steps.items():
        _, rows, columns = np.intersect1d(first.tracks.ids, last.tracks.ids, return_indices=True)
        error = np.hypot(*(dive.transfer(first.tracks.xy[rows], order[1], order[-1]) - last.tracks.xy[columns]).T)
        print(
            f"{name}: {len(rows)} tracks last {DRIFT_FRAMES} frames, with a median drift of {np.median(error):.2f} px"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[21, 22, 23])
    parser.add_argument("--levels", type=int, nargs="+", default=[1, 3, 4, 5])
    args = parser.parse_args()
    print("Medians over the seeds: relative pose error in mm / coverage in % / track length")
    for level in args.levels:
        runs = [odometry(Dive(80, level, seed)) for seed in args.seeds]
        cells = (
            "{}: {:.1f} / {:.0f} / {:.0f}".format(name, *np.median([run[name] for run in runs], 0)) for name in runs[0]
        )
        print(f"level {level}", *cells, sep="   ", flush=True)
    drift(Dive(level=1, seed=args.seeds[0]))
