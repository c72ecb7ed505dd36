"""Images and image pairs on disk."""

from pathlib import Path

from uw_perception.arrays import Image
from uw_perception.errors import InputError
from uw_perception.images import EightBit, as_bgr
from uw_perception.io.decode import read_image
from uw_perception.io.folder import image_files


def read_colour(path: Path) -> Image:
    return as_bgr(EightBit()(read_image(path)))


def read_folders(data: Path, folders: list[str]) -> list[Image]:
    return [read_colour(path) for folder in folders for path in image_files(data / folder)]


def read_pairs(folder: Path) -> list[tuple[Image, Image]]:
    """(raw, reference) images from `folder/raw` and `folder/reference`, paired by name."""
    references = {path.stem: path for path in image_files(folder / "reference")}
    pairs = []
    for path in image_files(folder / "raw"):
        if path.stem not in references:
            raise InputError(f"{path} has no counterpart in {folder / 'reference'}")
        raw, reference = read_colour(path), read_colour(references[path.stem])
        if raw.shape != reference.shape:
            raise InputError(f"{path} and its reference differ in size")
        pairs.append((raw, reference))
    return pairs
