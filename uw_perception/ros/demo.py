"""`uw-perception demo`: a recording through the real nodes over DDS, and a page of what came back."""

import itertools
import statistics
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..evaluation.charts import chart
from ..evaluation.gallery import encoded
from ..evaluation.page import write_page
from ..evaluation.video import Video
from ..io.decode import decode_message
from ..io.messages import stamp_ns
from ..io.sources import Source
from ..settings import Settings
from .harness import local_harness

SHOWN = 6


def demo(location: str, topic: str, out: Path, settings: Settings) -> Path:
    source = Source(location, settings, topic)  # a bad source is refused before anything starts
    folder = next(path for number in itertools.count(1) if not (path := out / str(number)).exists())
    counts, pictures, every = list[int](), dict[int, str](), max((source.count or 100) // SHOWN, 1)
    video, numbers = Video(folder / "overlay.mp4", settings.frame_rate_hz), itertools.count()

    def keep(message: Any) -> None:
        picture = decode_message(message)
        video.add(picture)
        if next(numbers) % every == min(1, (source.count or 2) - 1, every - 1) and len(pictures) < 2 * SHOWN:
            pictures[stamp_ns(message.header)] = encoded(picture)

    with tempfile.TemporaryDirectory() as scratch, local_harness("demo", Path(scratch)) as harness:
        from sensor_msgs.msg import Image, PointCloud2

        harness.node.create_subscription(Image, "image_overlay", keep, 10)
        harness.node.create_subscription(PointCloud2, "matches", lambda cloud: counts.append(cloud.width), 10)
        harness.start("pipeline_node", asdict(settings))
        harness.await_pipeline()
        print(
            f"Playing {location} through the nodes in {harness.node.get_namespace()}; Ctrl-C ends it early.", flush=True
        )
        folder.mkdir(parents=True)
        harness.start("replay_node", {"source": location, "topic": topic, "frame_rate_hz": settings.frame_rate_hz})
        harness.spin_until(lambda: any(child.poll() is not None for child in harness.children), float("inf"))
    video.close()
    if not pictures:
        raise InputError("no frame came back from the nodes; their own messages are above")

    raw: dict[int, str] = {}
    for frame in itertools.takewhile(lambda _: len(raw) < len(pictures), source):
        if frame.stamp_ns in pictures:
            raw[frame.stamp_ns] = encoded(frame.read())
    summary = f"{len(counts)} frames came back, with a median of {statistics.median(counts[1:] or [0]):.0f} matches."
    print(summary)
    write_page(
        folder / "index.html",
        "demo.html",
        title=f"{location}, through the ROS nodes",
        summary=summary,
        pairs=[(raw[stamp], picture) for stamp, picture in pictures.items()],
        chart=chart("Matches", {"matches": counts}, ["first frame", "last frame"]),
    )
    return folder / "index.html"
