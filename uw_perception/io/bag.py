"""A ROS 2 or ROS 1 bag, in one file or several."""

import functools
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

import zstandard
from rosbags.typesys import Stores, get_typestore

from ..errors import InputError
from .folder import natural_order
from .storage import ZSTD_MAGIC, BagFile, Channel, Record

SUFFIXES = (".bag", ".bag.active", ".db3", ".mcap", ".db3.zstd", ".mcap.zstd")
IMAGE_TYPES = ("sensor_msgs/Image", "sensor_msgs/CompressedImage")

typestore = functools.cache(get_typestore)


def bag_files(path: Path) -> list[Path]:
    """The parts of the bag at `path`, found by name, since a recorder that loses power writes no metadata.yaml."""
    path = path.parent if path.name == "metadata.yaml" else path
    files = [p for p in (path.iterdir() if path.is_dir() else [path]) if p.name.lower().endswith(SUFFIXES)]
    # ros2 bag play leaves an unpacked copy beside a compressed part.
    return sorted((p for p in files if p.name[0] != "." and p.with_suffix("") not in files), key=natural_order)


class Bag:
    def __init__(self, path: Path, note: Callable[[str], None]) -> None:
        self.path, self.files = path, [BagFile(file, note) for file in bag_files(path)]
        self.counts: Counter[Channel] = sum((file.channels() for file in self.files), Counter())

    def topics(self, *types: str) -> list[str]:
        return sorted({channel.topic for channel in self.counts if channel.type in types})

    def image_topic(self, topic: str) -> str:
        """The named topic, or the only one with images. Otherwise the error lists what there is."""
        fitting, name = self.topics(*IMAGE_TYPES), "/" + topic.strip("/")
        if name in fitting or (not topic and len(fitting) == 1):
            return name if topic else fitting[0]
        listed = [c for c in sorted(self.counts) if c.topic in fitting or not fitting]
        lines = "".join(f"\n  {c.topic}  ({c.type}, {self.counts[c]} messages)" for c in listed) or " nothing"
        if not fitting:
            raise InputError(f"{self.path} has no image topic. It holds:{lines}")
        problem = f"no image topic {name}" if topic else "several image topics"
        raise InputError(f"{self.path} has {problem}. Choose one with --topic:{lines}")

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        for file in self.files:
            yield from file.records(topics)


def deserialise(record: Record) -> Any:
    kind, data = record.channel.type.replace("/", "/msg/"), record.data
    try:
        if record.channel.ros1:
            return typestore(Stores.ROS1_NOETIC).deserialize_ros1(data, kind)
        if data.startswith(ZSTD_MAGIC):
            data = zstandard.ZstdDecompressor().stream_reader(data).read()
        return typestore(Stores.ROS2_HUMBLE).deserialize_cdr(data, kind)
    except Exception as error:  # the generated parsers fail in many ways on a short buffer
        raise InputError(f"a damaged {record.channel.type} message") from error
