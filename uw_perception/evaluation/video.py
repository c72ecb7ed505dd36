"""A video file of pictures that may change in size."""

from pathlib import Path

import cv2

from ..arrays import Image
from ..images import size_of


class Video:
    def __init__(self, path: Path, rate_hz: float) -> None:
        self._path, self._rate_hz, self._writer, self._size = path, min(rate_hz, 240), cv2.VideoWriter(), (0, 0)

    def add(self, picture: Image) -> None:
        if self._size == (0, 0):
            width, height = (max(side // 2 * 2, 16) for side in size_of(picture))
            self._size = (width, height)
            self._writer.open(str(self._path.resolve()), cv2.VideoWriter.fourcc(*"mp4v"), self._rate_hz, self._size)
        self._writer.write(cv2.resize(picture, self._size))

    def close(self) -> None:
        self._writer.release()
