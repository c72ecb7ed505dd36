"""Images and image pairs on disk."""

from pathlib import Path

from uw_perception.arrays import Image
from uw_perception.errors import InputError
from uw_perception.images import EightBit, as_bgr
from uw_perception.io.decode import read_image
from uw_perception.io.folder import image_files

# Ours, then as UIEB, LSUI and EUVP (to train, to test) are distributed.
LAYOUTS = (("raw", "reference"), ("raw-890", "reference-890"), ("input", "gt"), ("traina", "trainb"), ("inp", "gtr"))


def read_colour(path: Path) -> Image:
    return as_bgr(EightBit()(read_image(path)))


def read_folders(data: Path, folders: list[str]) -> list[Image]:
    return [read_colour(path) for folder in folders for path in image_files(data / folder)]


def read_pairs(folder: Path) -> list[tuple[Image, Image]]:
    """(raw, reference) images from two sub-folders, paired by name."""
    inside = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    sides = next(([inside[name] for name in layout] for layout in LAYOUTS if set(layout) <= set(inside)), None)
    if not sides:
        raise InputError(f"{folder} must hold one of these pairs of folders: {', '.join(map(' + '.join, LAYOUTS))}")
    references = {path.stem: path for path in image_files(sides[1])}
    pairs = []
    for path in image_files(sides[0]):
        if path.stem not in references:
            raise InputError(f"{path} has no counterpart in {sides[1]}")
        raw, reference = read_colour(path), read_colour(references[path.stem])
        if raw.shape != reference.shape:
            raise InputError(f"{path} and its reference differ in size")
        pairs.append((raw, reference))
    if not pairs:
        raise InputError(f"{sides[0]} holds no images")
    return pairs
