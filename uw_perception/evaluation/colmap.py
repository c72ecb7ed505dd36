"""A COLMAP database of keyframes and verified matches, ready for the mapper."""

import functools
import tempfile
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
from tqdm import tqdm

from ..arrays import Floats
from ..calibration import Calibration
from ..errors import InputError
from ..io.sources import Frame
from ..results import Features, Result
from ..stages.matcher import Matcher
from ..steering import invariants
from .revisits import candidate_pairs

try:
    import pycolmap
except ImportError:
    raise InputError("--colmap needs pycolmap: install this package with its [colmap] extra") from None

KEYFRAME_MOTION = 0.08  # of the diagonal
MIN_MATCHES = 20
SIGNATURE_POINTS = 400
TO_CORNER = 0.5  # COLMAP counts from the first pixel's corner


class ColmapExport:
    def __init__(self, folder: Path, match: Matcher, closing: ExitStack) -> None:
        folder.mkdir()
        self.folder, self.match = folder, match
        self._database = closing.enter_context(pycolmap.Database.open(folder / "database.db"))
        self._spill = Path(closing.enter_context(tempfile.TemporaryDirectory(dir=folder)))
        self._cameras: dict[tuple[tuple[int, int], Calibration | None], tuple[pycolmap.Camera, int]] = {}
        self._keyframes: list[tuple[int, pycolmap.Camera]] = []
        self._signatures: list[Floats] = []
        self._held: tuple[Frame, Result] | None = None  # the newest frame, unless it is a keyframe
        self._motion = 0.0
        closing.push(lambda error, *_: self._finish() if error is None else None)

    def add(self, frame: Frame, result: Result) -> None:
        before, now = result.matched_points()
        linked = len(now) >= MIN_MATCHES
        if linked:
            self._motion += np.median(np.hypot(*(now - before).T)) / np.hypot(*result.features.size)
        elif self._held:
            self._keep(*self._held)  # the last frame of a stretch
        self._held = (frame, result)
        if not linked or self._motion >= KEYFRAME_MOTION:
            self._keep(frame, result)

    def _keep(self, frame: Frame, result: Result) -> None:
        self._held, self._motion, features, number = None, 0.0, result.features, len(self._keyframes)
        if len(features) < 4 * MIN_MATCHES:
            return
        name = frame.path.name if frame.path else f"{number:06d}_{frame.stamp_ns}.jpg"
        if not frame.path:
            (self.folder / "images").mkdir(exist_ok=True)
            cv2.imwrite(str(self.folder / "images" / name), result.enhanced)
        camera, rig = self._camera(features.size, frame.calibration)
        image = pycolmap.Image(name=name, camera_id=camera.camera_id)
        image.image_id = self._database.write_image(image)
        shot = pycolmap.Frame(rig_id=rig)
        shot.add_data_id(image.data_id)
        self._database.write_frame(shot)
        self._database.write_keypoints(image.image_id, features.keypoints + TO_CORNER)
        np.savez(self._spill / str(number), **vars(features))
        self._keyframes.append((image.image_id, camera))
        self._signatures.append(invariants(features.descriptors[:SIGNATURE_POINTS]))

    def _camera(self, size: tuple[int, int], known: Calibration | None) -> tuple[pycolmap.Camera, int]:
        if (size, known) not in self._cameras:
            model, values = "SIMPLE_RADIAL", [1.2 * max(size), size[0] / 2, size[1] / 2, 0.0]  # COLMAP's own guess
            if known:
                model, count = ("OPENCV_FISHEYE", 4) if known.model == "equidistant" else ("OPENCV", 4)
                if any(known.distortion[4:]):
                    model, count = "FULL_OPENCV", 8
                values = [*known.focal, *np.add(known.centre, TO_CORNER), *(*known.distortion, *[0.0] * 8)[:count]]
            camera = pycolmap.Camera(model=model, width=size[0], height=size[1], params=values)
            camera.has_prior_focal_length = known is not None
            camera.camera_id = self._database.write_camera(camera)
            rig = pycolmap.Rig()
            rig.add_ref_sensor(camera.sensor_id)
            self._cameras[size, known] = camera, self._database.write_rig(rig)
        return self._cameras[size, known]

    def _finish(self) -> None:
        if self._held:
            self._keep(*self._held)

        @functools.lru_cache(64)
        def load(number: int) -> Features:
            with np.load(self._spill / f"{number}.npz") as saved:
                return Features(
                    saved["keypoints"], saved["scores"], saved["descriptors"], tuple(saved["size"].tolist())
                )

        for pair in tqdm(candidate_pairs(self._signatures), "Matching keyframes", unit="pair", mininterval=0.5):
            (first, a), (second, b) = ((load(number), self._keyframes[number]) for number in pair)
            matches = self.match(first, second).indices.astype(np.uint32)
            if len(matches) >= MIN_MATCHES:
                geometry = pycolmap.estimate_two_view_geometry(
                    a[1], first.keypoints + TO_CORNER, b[1], second.keypoints + TO_CORNER, matches
                )
                self._database.write_matches(a[0], b[0], matches)
                self._database.write_two_view_geometry(a[0], b[0], geometry)
