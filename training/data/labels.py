"""Images with boxes, from YOLO, VOC or COCO labels."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from uw_perception.arrays import Array, Image
from uw_perception.errors import InputError
from uw_perception.images import size_of
from uw_perception.io.folder import image_files
from uw_perception.schema import read_yaml

from .files import read_colour

Objects = list[tuple[str, list[float]]]  # class name, xyxy


@dataclass(frozen=True)
class Labelled:
    image: Image
    boxes: Array  # (N, 4) xyxy from the image's corner
    names: list[str]

    @staticmethod
    def of(image: Image, objects: Objects) -> "Labelled":
        """Without the boxes of zero size that labelling tools leave behind."""
        boxes = np.array([box for _, box in objects], np.float32).reshape(-1, 4).clip(0, np.tile(size_of(image), 2))
        kept = np.flatnonzero((boxes[:, 2:] > boxes[:, :2]).all(1))
        return Labelled(image, boxes[kept].astype(np.float32), [objects[row][0] for row in kept])


def read_labelled(path: Path) -> list[Labelled]:
    """A folder with `images` and `labels` (YOLO) or `JPEGImages` and `Annotations` (VOC), or a COCO JSON file."""
    if path.suffix.lower() == ".json":
        return list(_coco(path))
    if (path / "Annotations").is_dir():
        return list(_voc(path))
    if (path / "labels").is_dir():
        return list(_yolo(path))
    raise InputError(f"{path} is not a COCO file, and has neither labels/ (YOLO) nor Annotations/ (VOC)")


@contextmanager
def _parsing(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, ElementTree.ParseError) as error:
        raise InputError(f"cannot read the labels in {path}: {error!r}") from error


def _yolo(folder: Path) -> Iterator[Labelled]:
    listing = next((p for p in (folder / "data.yaml", folder.parent / "data.yaml") if p.exists()), None)
    if not listing:
        raise InputError(f"no data.yaml with the class names in or beside {folder}")
    with _parsing(listing):
        names = read_yaml(listing)["names"]
        names = names if isinstance(names, dict) else dict(enumerate(names))
    for path in image_files(folder / "images"):
        image, labels, objects = read_colour(path), folder / "labels" / f"{path.stem}.txt", []
        with _parsing(labels):
            for line in labels.read_text("utf-8-sig").splitlines() if labels.exists() else []:
                if line.strip():
                    index, x, y, width, height = map(float, line.split())
                    box = np.array([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
                    objects.append((str(names[int(index)]), list(box * np.tile(size_of(image), 2))))
        yield Labelled.of(image, objects)


def _voc(folder: Path) -> Iterator[Labelled]:
    for path in image_files(folder / "JPEGImages"):
        labels = folder / "Annotations" / f"{path.stem}.xml"
        with _parsing(labels):
            objects = [
                (
                    item.findtext("name", "").strip(),
                    [float(item.findtext(f"bndbox/{edge}", "")) for edge in ("xmin", "ymin", "xmax", "ymax")],
                )
                for item in ElementTree.parse(labels).findall("object")
            ]
        yield Labelled.of(read_colour(path), objects)


def _coco(path: Path) -> Iterator[Labelled]:
    objects: dict[int, Objects] = defaultdict(list)
    with _parsing(path):
        content = json.loads(path.read_bytes())
        names = {category["id"]: category["name"] for category in content["categories"]}
        for item in content["annotations"]:
            x, y, width, height = item["bbox"]
            objects[item["image_id"]].append((names[item["category_id"]], [x, y, x + width, y + height]))
        files = {entry["id"]: path.parent / entry["file_name"] for entry in content["images"]}
    for index, file in files.items():
        yield Labelled.of(read_colour(file), objects[index])
