import csv
import json
import signal
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from uw_perception.cli import main
from uw_perception.evaluation.trajectory import Trajectory, read_tum, score


def run(source, out, *options):
    main(["run", str(source), "--out", str(out), *map(str, options)])
    return json.loads((out / "summary.json").read_text())


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    main(["simulate", "--out", str(folder / "dive"), "--frames", "40", "--seed", "6"])
    return folder, run(folder / "dive", folder / "out", "--compare", "orb", "klt")


def test_a_simulated_dive_is_tracked_to_the_centimetre(simulated):
    folder, summary = simulated
    assert (summary["frames"], summary["skipped"], summary["losses"]) == (40, 0, 0)
    assert summary["odometry"]["coverage"] > 0.9
    assert summary["odometry"]["ate_m"] < 0.01
    assert summary["median_track_length"] >= 2 * summary["methods"]["orb"]["median_track_length"]
    assert summary["methods"]["klt"]["median_matches"] > 200
    lines = (folder / "out/trajectory.tum").read_text().splitlines()
    assert all(len(line.split(" ")) == 8 for line in lines)
    assert np.all(np.diff([float(line.split(" ")[0]) for line in lines]) > 0)
    assert cv2.VideoCapture(str(folder / "out/overlay.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 40


def test_the_result_bag_has_the_live_topics(simulated):
    with AnyReader([simulated[0] / "out/bag"]) as reader:
        counts = {connection.topic: connection.msgcount for connection in reader.connections}
        last = {c.topic: reader.deserialize(raw, c.msgtype) for c, _, raw in reader.messages()}
    assert all(counts[f"/{name}"] == 40 for name in ("boxes", "detections", "keypoints", "matches", "tracks"))
    assert last["/matches"].width > 500
    assert last["/tracks"].header.stamp.sec == 4


def test_a_runs_settings_reproduce_it(simulated, tmp_path):
    first = run(
        simulated[0] / "dive",
        tmp_path / "a",
        "--brief",
        "--max-keypoints",
        300,
        "--start",
        1,
        "--end",
        1.6,
        "--stride",
        3,
    )
    again = run(
        simulated[0] / "dive",
        tmp_path / "b",
        "--brief",
        "--settings",
        tmp_path / "a/settings.yaml",
        "--start",
        1,
        "--end",
        1.6,
        "--stride",
        3,
    )
    assert 150 < first["median_matches"] == again["median_matches"] <= 300
    with (tmp_path / "b/frames.csv").open() as file:
        assert [row["frame"] for row in csv.DictReader(file)] == ["frame 10", "frame 13", "frame 16"]


def test_damaged_frames_are_skipped_and_names_stay_text(folder_of, frames, tmp_path):
    folder = folder_of(frames[:1], "<script>alert(1)<")
    (folder / "<img src=x>.jpg").write_bytes(b"not a picture")
    (folder / "frame_0.png").rename(folder / "=1+1.png")
    summary = run(folder, tmp_path / "out")
    assert (summary["frames"], summary["skipped"], summary["median_matches"]) == (1, 1, 0)
    page = (tmp_path / "out/report.html").read_text()
    assert "<script>" not in page
    assert "&lt;img src=x&gt;.jpg" in page
    assert page.count("data:image/jpeg") == 3
    assert "\n'=1+1.png," in (tmp_path / "out/frames.csv").read_text()


def test_earlier_results_are_never_lost_unasked(folder_of, frames, tmp_path):
    folder, out = folder_of(frames[:2]), tmp_path / "out"
    run(folder, out)
    (out / "notes.txt").write_text("mine")
    for source, options, cause in [
        (folder, [], "--overwrite"),
        (folder, ["--overwrite", "--start", 9], "no frame"),
        (out / "overlay.mp4", ["--overwrite"], "would replace"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            run(source, out, *options)
        assert json.loads((out / "summary.json").read_text())["frames"] == 2
    assert run(folder, out, "--overwrite", "--end", 0)["frames"] == 1
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_leaves_readable_output(tmp_path, number):
    with subprocess.Popen([sys.executable, "-m", "uw_perception", "run", "builtin", "--out", tmp_path]) as child:
        while not (tmp_path / "frames.csv").exists() and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(number)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert (child.returncode, summary["complete"]) == (130, False)
    with AnyReader([tmp_path / "bag"]) as reader:
        assert reader.topics["/tracks"].msgcount == summary["frames"] < 100


def test_trajectory_error_ignores_scale_and_frame_but_not_drift(tmp_path):
    t = np.arange(50) / 10
    turns = Rotation.from_euler("z", t[:, None] / 3)
    truth = Trajectory(np.c_[t, np.cos(t), np.sin(t), t / 5, turns.as_quat()])
    other = Rotation.from_euler("xy", [0.4, 1.0])
    ours = np.c_[t, 7 * other.apply(truth.positions) + 3, (other * turns).as_quat()]
    assert max(score([Trajectory(ours)], truth).values()) < 1e-6
    ours[:, 4:] = (other * Rotation.from_euler("z", t[:, None] / 3 + np.radians(2) * t[:, None])).as_quat()
    assert score([Trajectory(ours)], truth)["rpe_deg"] == pytest.approx(2)

    (tmp_path / "body.txt").write_text(
        "\ufeff# t x y z\r\n0 1 0 0 0 0 0.7071068 0.7071068\r\n1 2 0 0 0 0 0 1\r\n", "utf-8"
    )
    camera = read_tum(tmp_path / "body.txt").of_camera(np.array([0.5, 0, 0, 0, 0, 0, 1]))
    assert np.allclose(camera.positions, [[1, 0.5, 0], [2.5, 0, 0]], atol=1e-6)


def test_the_papers_tables(folder_of, frames, tmp_path, capsys):
    main(["tables", str(folder_of(frames[:1], "mine")), "--out", str(tmp_path / "t.html"), "--pairs", "1"])
    rows = [
        line.replace("/", "").split() for line in capsys.readouterr().out.splitlines() if line[:3] in ("uw_", "ORB")
    ]
    assert [len(row) for row in rows] == [16, 16, 4, 4]
    assert int(rows[0][12]) > 3 * int(rows[1][12]), "correct matches at level 4"
    assert (tmp_path / "t.html").read_text().count("<svg") == 6
