"""Times the pipeline on the built-in dive."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..arrays import Image
from ..memory import keep_freed_memory, resident_mb
from ..pipeline import Pipeline
from ..settings import Settings
from ..simulation.dive import Dive

SIZES = {"640x480": (640, 480), "720p": (1280, 720), "1080p": (1920, 1080)}
RENDERED = 12  # frames, played back and forth
WARM_UP = 5


def footage(size: tuple[int, int]) -> list[Image]:
    """Rendered 640 wide and enlarged, so that the scene is the same at every size."""
    dive = Dive(RENDERED, seed=1, size=(640, max(round(640 * size[1] / size[0]), 1)))
    return [cv2.resize(image, size, interpolation=cv2.INTER_CUBIC) for image in dive]


def back_and_forth(frames: Sequence[Image], count: int) -> Iterator[Image]:
    last = len(frames) - 1
    return (frames[abs((index + last) % (2 * last) - last)] for index in range(count))


def warm_up(pipeline: Pipeline, frames: Sequence[Image]) -> None:
    """Returns once every network has its final back end for frames like these, engines built and verified."""
    for image in back_and_forth(frames, WARM_UP):
        pipeline(image)
        for stage in pipeline.stages:
            stage.graph.wait()


def backends(pipeline: Pipeline) -> str:
    return "\n".join(f"{stage.network}: {stage.graph.describe()}" for stage in pipeline.stages)


def measure(pipeline: Pipeline, frames: Sequence[Image], count: int) -> dict[str, list[float]]:
    """Each frame's milliseconds, by stage and in `total`."""
    warm_up(pipeline, frames)
    times = defaultdict(list)
    for image in back_and_forth(frames, max(count, 1)):
        for stage, value in pipeline(image).milliseconds.items():
            times[stage].append(value)
    return times


def prepare(settings: Settings, size: tuple[int, int]) -> str:
    pipeline = Pipeline(settings)
    warm_up(pipeline, footage(size))
    return backends(pipeline)


def bench(settings: Settings, count: int) -> None:
    keep_freed_memory()
    pipeline = Pipeline(settings)
    print("Milliseconds, median / 99th percentile. The matcher's include tracking and waiting for the detector.")
    for index, (name, size) in enumerate(SIZES.items()):
        times = measure(pipeline, footage(size), count)
        if index == 0:
            print(f"{'':8}" + "".join(f"{stage:>14}" for stage in times) + "   memory")
        cells = ("{:.1f} / {:.1f}".format(*np.percentile(values, [50, 99])) for values in times.values())
        print(f"{name:8}" + "".join(f"{cell:>14}" for cell in cells) + f"{resident_mb():6.0f} MB", flush=True)
    print(backends(pipeline))
