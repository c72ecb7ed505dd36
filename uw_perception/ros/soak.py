"""`uw-perception soak`: the real nodes, for many frames, with a camera's and a clock's faults mixed in."""

import statistics
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil
from tqdm import tqdm

from ..evaluation.bench import back_and_forth, footage
from ..images import as_grey
from ..settings import Settings
from .convert import messages
from .harness import local_harness

SIZE = (320, 240)  # small, so that the frames are many
FAULT_EVERY = 20
MAX_GROWTH = 0.05
PATIENCE_S = 30.0


def soak(settings: Settings, frames: int) -> bool:
    """Each sound frame must be answered, and the memory of the last quarter be within 5% of the second's."""
    answers, memory = list[int](), list[int]()
    with tempfile.TemporaryDirectory() as scratch, local_harness("soak", Path(scratch)) as harness:
        from sensor_msgs.msg import CompressedImage, Image, PointCloud2

        node = harness.node
        camera = node.create_publisher(Image, "image_raw", 10)
        tracks = node.create_subscription(PointCloud2, "tracks", lambda cloud: answers.append(cloud.width), 10)
        node.create_subscription(PointCloud2, "boxes", lambda _: None, 10)
        node.create_subscription(CompressedImage, "image_overlay/compressed", lambda _: None, 10)
        child = harness.start("pipeline_node", asdict(settings), stderr=subprocess.DEVNULL)
        harness.await_pipeline()
        harness.spin_until(lambda: False, 1.0)
        sound = 0
        for index, (message, readable) in enumerate(tqdm(_frames(frames), total=frames, unit="frame", mininterval=1)):
            camera.publish(message)
            sound += readable
            if not harness.spin_until(lambda wanted=sound: len(answers) >= wanted, PATIENCE_S):  # type: ignore[misc]
                print(f"FAULT: no answer on {tracks.topic_name} to frame {index}; the node's status is {child.poll()}")
                return False
            if index % FAULT_EVERY == 0:
                memory.append(psutil.Process(child.pid).memory_info().rss)
    quarter = max(len(memory) // 4, 1)
    early, late = (
        statistics.median(part or memory) / 1e6 for part in (memory[quarter : 2 * quarter], memory[-quarter:])
    )
    print(f"{frames} frames, {frames - sound} of them unreadable; median {statistics.median(answers):.0f} tracks")
    print(f"Memory {early:.0f} MB, then {late:.0f} MB ({late / early - 1:+.1%}); exit status {child.returncode}")
    return late / early - 1 <= MAX_GROWTH and child.returncode == 0


def _frames(count: int) -> Iterator[tuple[Any, bool]]:
    """Image messages, and whether each can be read."""
    rng, stamp = np.random.default_rng(0), 10**10
    faults = [
        "black",
        "white",
        "noise",
        "portrait",
        "4k",
        "mono16",
        "repeat",
        "zero",
        "back",
        "gap",
        "cut",
        "depth",
        "odd",
    ]
    for index, image in enumerate(back_and_forth(footage(SIZE), max(count, 1))):
        fault = faults[index // FAULT_EVERY % len(faults)] if index % FAULT_EVERY == FAULT_EVERY - 1 else ""
        stamp += {"repeat": 0, "back": -(10**9), "gap": 10**10}.get(fault, 10**8)
        if fault in ("black", "white", "noise"):
            image = rng.integers(
                *{"black": (0, 1), "white": (255, 256), "noise": (0, 256)}[fault], image.shape, np.uint8
            )
        elif fault in ("portrait", "4k"):
            image = cv2.resize(image, (3840, 2160) if fault == "4k" else (int(rng.integers(20, 300)), 333))
        message = messages.image(messages.header(0 if fault == "zero" else stamp, "camera"), image)
        if fault == "mono16":
            del message.data[:]
            message.data.frombytes((as_grey(image).astype(">u2") * 16).astype(">u2").tobytes())
            message.encoding, message.is_bigendian, message.step = "mono16", 1, 2 * SIZE[0]
        elif fault == "cut":
            del message.data[1000:]
        elif fault in ("depth", "odd"):
            message.encoding = "32FC1" if fault == "depth" else "nv99"
        yield message, fault not in ("cut", "depth", "odd")
