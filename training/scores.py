"""Held-out scores of a weights folder, measured through the stages as they ship."""

import contextlib
import io
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from skimage.metrics import peak_signal_noise_ratio, structural_similarity

from uw_perception import Detector, Enhancer, Settings
from uw_perception.arrays import Image
from uw_perception.evaluation.pairs import FrontEnd, dive_pairs
from uw_perception.evaluation.quality import uciqe, uiqm, uism
from uw_perception.results import Detections
from uw_perception.weights import Weights

from .data.files import read_pairs
from .data.labels import Labelled, read_labelled

MIN_OBJECTS = 5  # a class with fewer examples is left out of the mean


def score_weights(weights: Weights, data: Path, pairs: list[str], boxes: list[str]) -> dict[str, dict[str, Any]]:
    """By network, then by set. Detection and matching are scored through the enhancer."""
    settings = Settings(weights=str(weights.folder), min_score=0.01)
    enhance, detect, front = Enhancer(settings), Detector(settings), FrontEnd.ours(settings)

    def enhancement(paired: list[tuple[Image, Image]]) -> dict[str, float]:
        images = [enhance(raw) for raw, _ in paired]
        return fidelity(images, [reference for _, reference in paired]) | quality(images)

    labelled = {name: read_labelled(data / name) for name in boxes}
    matching = {f"rendered, level {level}": front.score(dive_pairs(level, 8)) for level in (1, 3, 5)}
    scores = {
        "enhancer": {name: enhancement(read_pairs(data / name)) for name in pairs},
        "detector": {
            name: average_precision([detect(enhance(i.image)) for i in items], items)
            for name, items in labelled.items()
        },
        "keypoints": matching,
        "matcher": matching,
    }
    return {
        network: {name: {key: round(value, 3) for key, value in values.items()} for name, values in sets.items()}
        for network, sets in scores.items()
    }


def fidelity(images: list[Image], references: list[Image]) -> dict[str, float]:
    """Mean PSNR and SSIM against the references, on colour images."""
    results = list(zip(images, references, strict=True))
    return {
        "psnr": float(np.mean([peak_signal_noise_ratio(*pair) for pair in results])),
        "ssim": float(np.mean([structural_similarity(*pair, channel_axis=2) for pair in results])),
    }


def quality(images: list[Image]) -> dict[str, float]:
    """The measures that need no reference."""
    return {measure.__name__: float(np.mean([measure(image) for image in images])) for measure in (uciqe, uism, uiqm)}


def average_precision(found: list[Detections], truth: list[Labelled]) -> dict[str, float]:
    """AP in percent at IoU 0.5, as pycocotools computes it: `map50`, then each class."""
    every = [name for item in truth for name in item.names]
    classes = sorted(name for name in set(every) if every.count(name) >= MIN_OBJECTS)

    def dataset(images: list[Any]) -> COCO:
        rows = [
            {
                "image_id": index,
                "category_id": classes.index(name),
                "bbox": [*box[:2], *(box[2:] - box[:2])],
                "area": (box[2:] - box[:2]).prod(),
                "score": score,
                "iscrowd": 0,
            }
            for index, objects in enumerate(images)
            for box, name, score in objects
            if name in classes
        ]
        coco = COCO()
        coco.dataset = {
            "images": [{"id": index} for index in range(len(images))],
            "categories": [{"id": index} for index in range(len(classes))],
            "annotations": [row | {"id": number} for number, row in enumerate(rows, 1)],
        }
        coco.createIndex()
        return coco

    with contextlib.redirect_stdout(io.StringIO()):
        labelled = dataset([zip(item.boxes, item.names, np.ones(len(item.names)), strict=True) for item in truth])
        # Labels count from the image's corner, results from the first pixel's centre.
        detected = dataset([zip(d.boxes + 0.5, d.labels, d.scores, strict=True) for d in found])
        evaluation = COCOeval(labelled, detected, "bbox")
        params = evaluation.params
        params.iouThrs, params.maxDets = np.array([0.5]), [100]
        params.areaRng, params.areaRngLbl = params.areaRng[:1], params.areaRngLbl[:1]
        evaluation.evaluate()
        evaluation.accumulate()
    per_class = 100 * evaluation.eval["precision"][0, :, :, 0, 0].mean(0)
    return {"map50": float(per_class.mean()), **dict(zip(classes, per_class.tolist(), strict=True))}
