"""From publishing a 640x480 frame to receiving its matches, beside the library's time in the same run."""

import statistics
import tempfile
import time
from pathlib import Path

from uw_perception import Pipeline
from uw_perception.evaluation.bench import back_and_forth, footage, measure
from uw_perception.io.messages import stamp_ns
from uw_perception.ros.convert import messages
from uw_perception.ros.harness import local_harness

FRAMES, WARM_UP = 100, 25
ARRANGEMENTS = {
    "one process": ["pipeline_node"],
    "four processes": ["matcher_node", "keypoint_node", "detector_node", "enhancer_node"],
}


def through_ros(executables: list[str], period_s: float) -> tuple[float, float]:
    """The median milliseconds from publishing to the answer, and the answers a second."""
    sent, taken = dict[int, float](), list[float]()
    with tempfile.TemporaryDirectory() as scratch, local_harness("latency", Path(scratch)) as harness:
        from sensor_msgs.msg import Image, PointCloud2

        camera = harness.node.create_publisher(Image, "image_raw", 5)
        harness.node.create_subscription(
            PointCloud2, "matches", lambda cloud: taken.append(time.perf_counter() - sent[stamp_ns(cloud.header)]), 10
        )
        for executable in executables:
            harness.start(executable, {})
        harness.await_pipeline()

        def play(count: int, pause_s: float) -> None:
            for image in back_and_forth(frames, count):
                stamp = len(sent) * 10**7
                message = messages.image(messages.header(stamp, "camera"), image)
                sent[stamp] = time.perf_counter()
                camera.publish(message)
                harness.spin_until(lambda: False, pause_s)

        play(WARM_UP, 0.2)  # the first frames wait for the back ends
        taken.clear()
        began = time.perf_counter()
        play(max(FRAMES, round(4 / period_s)), period_s)
        seconds = time.perf_counter() - began
    return 1e3 * statistics.median(taken[5:]), len(taken) / seconds


if __name__ == "__main__":
    frames = footage((640, 480))
    library = statistics.median(measure(Pipeline(), frames, FRAMES)["total"])
    print(f"library: {library:.1f} ms")
    for name, executables in ARRANGEMENTS.items():
        for load, period_s in (("at 10 Hz", 0.1), ("at ten times the library's rate", library / 1e4)):
            print("{}, {}: {:.1f} ms, {:.1f} answers a second".format(name, load, *through_ros(executables, period_s)))
