"""Frames from a bag, a video, a folder of images or the built-in dive, one at a time."""

import functools
import itertools
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2

from ..arrays import Image
from ..calibration import Calibration
from ..errors import InputError
from ..images import check_size
from ..settings import Settings
from ..simulation.dive import RATE_HZ, Dive
from .bag import Bag, bag_files, deserialise
from .calibration import from_camera_info
from .decode import decode_message, read_image
from .folder import EXTENSIONS, image_files
from .messages import stamp_ns
from .pairing import Pairing
from .storage import Record
from .topics import camera_info_topic, is_rectified

BUILT_IN = "builtin"


@dataclass(frozen=True)
class Frame:
    name: str
    stamp_ns: int
    read: Callable[[], Image]  # decodes on demand; raises InputError if this frame is damaged
    calibration: Calibration | None = None
    frame_id: str = "camera"
    right: "Frame | None" = None
    path: Path | None = None


class Source:
    def __init__(self, location: str | Path, settings: Settings, topic: str = "", right_topic: str = "") -> None:
        self.settings, self.notes, self.bag, self.topics = settings, list[str](), None, list[str]()
        self.name, self.path = str(location), Path(location).expanduser()
        self.count: int | None
        self._frames: Callable[[], Iterator[Frame]]
        if location == BUILT_IN:
            dive = Dive()
            self.count, self._frames = dive.frames, lambda: dive_frames(dive)
        elif not self.path.exists():
            raise InputError(f"{location} does not exist")
        elif bag_files(self.path):
            self.bag = bag = Bag(self.path, self.note)
            self.topics = [bag.image_topic(name) for name in ([topic, right_topic] if right_topic else [topic])]
            self.count = sum(count for channel, count in bag.counts.items() if channel.topic == self.topics[0])
            self._frames = lambda: self._from_bag(bag)
        elif self.path.is_dir() or self.path.suffix.lower() in EXTENSIONS:
            files = image_files(self.path) if self.path.is_dir() else [self.path]
            self.count, self._frames = len(files), lambda: self._from_files(files)
        else:
            video = self._open_video()
            self.count, self._frames = max(int(video.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None, self._from_video
        if (topic or right_topic) and not self.bag:
            raise InputError(f"{location} is not a bag, so it has no topics")

    def __iter__(self) -> Iterator[Frame]:
        return self._frames()

    def note(self, text: str) -> None:
        """Something the user should know about this recording. It is logged once, and kept for the report."""
        if text not in self.notes:
            self.notes.append(text)
            logging.getLogger("uw_perception").warning("%s", text)

    def _from_files(self, files: list[Path]) -> Iterator[Frame]:
        for index, path in enumerate(files):
            stamp = round(index * 1e9 / self.settings.frame_rate_hz)
            yield Frame(path.name, stamp, functools.partial(read_image, path), path=path)

    def _open_video(self) -> cv2.VideoCapture:
        video = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not video.isOpened():
            raise InputError(f"{self.path} is not a bag, a folder of images or a video that OpenCV can read")
        check_size(int(video.get(cv2.CAP_PROP_FRAME_WIDTH)), int(video.get(cv2.CAP_PROP_FRAME_HEIGHT)))
        return video

    def _from_video(self) -> Iterator[Frame]:
        video, stamp = self._open_video(), -1
        period = round(1e9 / (video.get(cv2.CAP_PROP_FPS) or self.settings.frame_rate_hz))
        for index in itertools.count():
            found, image = video.read()
            if not found:
                if index < 0.95 * (self.count or 0):
                    self.note(f"{self.path.name} was cut off or is damaged: it ends at frame {index} of {self.count}")
                return
            recorded = round(video.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
            stamp = recorded if recorded > stamp else stamp + period
            yield Frame(f"frame {index}", stamp, image.view)

    def _from_bag(self, bag: Bag) -> Iterator[Frame]:
        infos = [camera_info_topic(topic) for topic in self.topics]
        present = set(infos).intersection(bag.topics("sensor_msgs/CameraInfo"))
        # A driver sends the image first as often as not, so look ahead for the first frame's calibration.
        cameras = [
            self._calibration(next(bag.records([info])), topic) if info in present else None
            for info, topic in zip(infos, self.topics, strict=True)
        ]
        pairing, numbers = Pairing[Frame](self.settings.stereo_tolerance_s), itertools.count()
        for record in bag.records({*self.topics, *present}):
            if record.channel.topic in infos:
                side = infos.index(record.channel.topic)
                cameras[side] = self._calibration(record, self.topics[side])
                continue
            side = self.topics.index(record.channel.topic)
            frame = _bag_frame("right frame" if side else f"frame {next(numbers)}", record, cameras[side])
            if len(self.topics) == 1:
                yield frame
            elif pair := pairing.add(side, frame.stamp_ns, frame):
                yield replace(pair[0], right=pair[1])
        if pairing.unpaired:
            self.note(f"{pairing.unpaired} frames had no partner within stereo_tolerance_s and were left out")

    def _calibration(self, record: Record, topic: str) -> Calibration | None:
        try:
            return from_camera_info(deserialise(record), self.settings.rectified or is_rectified(topic))
        except InputError as error:
            self.note(f"{record.channel.topic} is not used: {error}")
            return None


def dive_frames(dive: Dive) -> Iterator[Frame]:
    for index in range(dive.frames):
        stamp = (index + 1) * 10**9 // RATE_HZ
        yield Frame(f"frame {index}", stamp, functools.partial(dive.image, index), dive.calibration)


def _bag_frame(name: str, record: Record, camera: Calibration | None) -> Frame:
    parse: Callable[[], Any] = functools.cache(lambda: deserialise(record))
    try:
        stamp, frame_id = stamp_ns(parse().header) or record.time_ns, parse().header.frame_id
    except InputError:  # raised again, and counted, when the frame is read
        stamp, frame_id = record.time_ns, ""
    return Frame(name, stamp, lambda: decode_message(parse()), camera, frame_id)
