"""What the kit's own command does not score: nearest neighbours on our features, other weights, and rolled frames."""

import argparse
from typing import Any

import cv2
import kit
import numpy as np

from uw_perception import Settings
from uw_perception.arrays import Array, Image
from uw_perception.evaluation.pairs import FrontEnd
from uw_perception.results import Features, Matches


def nearest_neighbours(first: Features, second: Features) -> Matches:
    pairs = (
        cv2.BFMatcher(crossCheck=True).match(first.descriptors, second.descriptors)
        if len(first) and len(second)
        else []
    )
    indices = np.array([(pair.queryIdx, pair.trainIdx) for pair in pairs], int).reshape(-1, 2)
    return Matches(indices, np.ones(len(indices), np.float32))


def method(front: FrontEnd, degrees: float) -> tuple[Any, Any]:
    """In the kit's terms. Of a rolled frame, only the disc that stays in view at every angle is left sharp."""

    def find(image: Image, angle: float) -> tuple[Features, Array]:
        if not angle:
            return (found := front.extract(image)), found.keypoints
        size = np.array(image.shape[1::-1])
        turn = cv2.getRotationMatrix2D(((size - 1) / 2).tolist(), angle, 1)
        rolled = cv2.warpAffine(image, turn, size.tolist(), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
        radius = np.hypot(*(np.indices(size.tolist()).T - size / 2).transpose(2, 0, 1))
        sharp = np.clip((size.min() / 2 - radius) / 20, 0, 1).astype(np.float32)
        found = front.extract(cv2.blendLinear(rolled, cv2.blur(rolled, (61, 61)), sharp, 1 - sharp))
        return found, (found.keypoints - turn[:, 2]) @ turn[:, :2]

    def match(first: Image, second: Image) -> tuple[Array, Array]:
        (a, here), (b, there) = find(first, 0), find(second, degrees)
        rows, columns = front.match(a, b).indices.T
        return here[rows], there[columns]

    return lambda image: image, match


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", default="")
    parser.add_argument("--nearest", action="store_true", help="mutual nearest neighbours in place of the matcher")
    parser.add_argument(
        "--roll", type=float, default=0, help="degrees by which each pair's second frame is turned; compare with 360"
    )
    scoring, args = kit.load(parser)
    front = FrontEnd.ours(Settings(weights=args.weights))
    front = FrontEnd(front.extract, nearest_neighbours) if args.nearest else front
    scoring.report(
        "uw_perception+enhancer, both extractions timed", *scoring.score(method(front, args.roll), args.data)
    )
