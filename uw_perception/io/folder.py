"""Image files."""

import re
from pathlib import Path

from ..errors import InputError

EXTENSIONS = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def image_files(folder: Path) -> list[Path]:
    """A folder's images in natural order (frame_2 before frame_10), without hidden or stray files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    files = [p for p in folder.iterdir() if p.suffix.lower() in EXTENSIONS and p.name[0] != "." and p.is_file()]
    if not files:
        raise InputError(f"{folder} holds no images ({', '.join(sorted(EXTENSIONS))})")
    return sorted(files, key=natural_order)


def natural_order(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
