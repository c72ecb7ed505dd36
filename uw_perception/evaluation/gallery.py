"""The few frames that the report shows: some from along the way, and the worst."""

import base64
from dataclasses import dataclass

from ..arrays import Image
from ..drawing import canvas, draw_boxes, overlay
from ..io.messages import encode_jpeg
from ..results import Result

SHOWN = 4
WIDTH = 640


@dataclass(frozen=True)
class Exhibit:
    index: int
    name: str
    matches: int
    pictures: dict[str, str]  # caption: base64 JPEG


class Gallery:
    def __init__(self, expected: int | None) -> None:
        self.samples, self.worst = list[Exhibit](), list[Exhibit]()
        self._every = max((expected or 0) // SHOWN, 1)

    def add(self, index: int, name: str, raw: Image, result: Result) -> None:
        count = len(result.matches)
        if index % self._every == self._every // 2:
            views = {"Raw": raw, "Enhanced, with boxes": draw_boxes(result.enhanced, result.detections)}
            views["Matches and tracks"] = overlay(result.enhanced, result, None)
            self.samples.append(Exhibit(index, name, count, {key: encoded(view) for key, view in views.items()}))
            if len(self.samples) == 2 * SHOWN:  # the length was not known
                self.samples, self._every = self.samples[::2], 2 * self._every
        if index and (len(self.worst) < SHOWN or count < self.worst[-1].matches):
            picture = encoded(overlay(result.enhanced, result, result.detections))
            self.worst = sorted([*self.worst, Exhibit(index, name, count, {"": picture})], key=lambda e: e.matches)[
                :SHOWN
            ]


def encoded(image: Image) -> str:
    return base64.b64encode(encode_jpeg(canvas(image, WIDTH)).data).decode()
