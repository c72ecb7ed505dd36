"""Pictures of results, for people to look at."""

import cv2
import numpy as np

from .arrays import Array, Image
from .images import as_bgr, rescale, resize, size_of
from .results import Detections, Tracking

WIDTH = 960  # larger frames are drawn reduced
MATCH, BOX, YOUNG, OLD = (90, 255, 120), (0, 200, 255), (60, 60, 255), (255, 220, 80)
STATUS = {"tracking": MATCH, "degraded": BOX, "lost": YOUNG}
OLD_AGE = 10


def canvas(image: Image, width: int = WIDTH) -> Image:
    """A BGR copy no larger than `width` either way."""
    shrink = min(1.0, width / max(image.shape[:2]))
    return as_bgr(resize(image, (max(1, round(image.shape[1] * shrink)), max(1, round(image.shape[0] * shrink)))))


def overlay(image: Image, step: Tracking, detections: Detections | None) -> Image:
    """Each match as a line from where it was, the tracks by age, the boxes and the status."""
    picture = draw_boxes(image, detections or Detections())

    def fixed(xy: Array) -> Array:
        return np.rint(rescale(xy, size_of(image), size_of(picture)) * 16).astype(np.int32)

    lines = np.stack([fixed(xy) for xy in step.matched_points()], 1)
    cv2.polylines(picture, list(lines), False, MATCH, 1, cv2.LINE_AA, 4)
    for centre, age in zip(fixed(step.tracks.xy).tolist(), step.tracks.ages, strict=True):
        cv2.circle(picture, centre, 48, OLD if age >= OLD_AGE else YOUNG, -1, cv2.LINE_AA, 4)
    caption = f"{step.status}: {len(step.matches)} matches, {len(step.tracks)} tracks"
    _label(picture, caption, (0, 0), STATUS[step.status])
    return picture


def draw_boxes(image: Image, detections: Detections) -> Image:
    picture = canvas(image)
    corners = np.rint(rescale(detections.boxes.reshape(-1, 2, 2), size_of(image), size_of(picture))).astype(int)
    for (first, last), name, score in zip(corners.tolist(), detections.labels, detections.scores, strict=True):
        cv2.rectangle(picture, first, last, BOX, 2)
        _label(picture, f"{name} {score:.2f}", (first[0], max(first[1] - 18, 0)), BOX)
    return picture


def _label(picture: Image, text: str, corner: tuple[int, int], colour: tuple[int, int, int]) -> None:
    (x, y), font = corner, cv2.FONT_HERSHEY_SIMPLEX
    cv2.rectangle(picture, corner, (x + cv2.getTextSize(text, font, 0.45, 1)[0][0] + 6, y + 18), colour, -1)
    cv2.putText(picture, text, (x + 3, y + 13), font, 0.45, (0, 0, 0), 1, cv2.LINE_AA)
