"""Fine-tunes the keypoints and the matcher on a user's own frames, without labels."""

import itertools
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from uw_perception.arrays import Image
from uw_perception.drawing import canvas
from uw_perception.errors import InputError
from uw_perception.evaluation.pairs import FrontEnd, warped_pairs
from uw_perception.images import EightBit
from uw_perception.io.sources import Source
from uw_perception.settings import Settings
from uw_perception.stages.tracker import Tracker
from uw_perception.weights import Weights

from .export import export, record_scores
from .loop import restore, train
from .recipe import Recipe

MIN_FRAMES, MAX_FRAMES, MAX_PAIRS = 8, 300, 30
HELD_OUT = 0.25  # the recording's end: frames next to each other are too alike to be split at random
LONG_SIDE = 680
MIN_GAIN = 0.01


def adapt(source: Source, out: Path, steps: int, base: Weights) -> dict[str, Any]:
    """Writes a whole weights folder to `out`, and returns the scores before and after."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty; choose another --out")
    learned, pairs = _split(source)
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch)
        (data / "frames").mkdir()
        for index, image in enumerate(learned):
            cv2.imwrite(str(data / "frames" / f"{index}.png"), image)
        options = {"images": ["frames"]}
        recipes = {
            "keypoints": (steps, 8, 4e-4, options | {"seabeds": len(learned) // 8, "wide_from": 0}),
            "matcher": (-(-steps // 3), 6, 3e-4, options | {"places": max(steps // 12, 2)}),
        }
        for network, (count, batch, rate, choices) in recipes.items():
            made = base[network]["recipe"]
            recipe = Recipe(network, made["config"], count, batch, rate, overrides=made["overrides"], options=choices)
            (data / "start").write_bytes(base.read(network, "safetensors"))
            train(recipe, data, data / network, data / "start", out if network == "matcher" else None)
            export(restore(data / network), out, base.folder)
    before, after = (_score(Settings(weights=str(folder)), pairs) for folder in (base.folder, out))
    gains = [after[key] / max(before[key], 1) - 1 for key in before]
    result = {"before": before, "after": after, "better": min(gains) >= 0 and max(gains) >= MIN_GAIN}
    record_scores(out, {"matcher": {"adaptation": result}})
    return result


def _split(source: Source) -> tuple[list[Image], list[list[Image]]]:
    """Frames to learn from, and pairs of consecutive frames from the part that is kept apart."""
    count, eight_bit = source.count or sum(1 for _ in source), EightBit()
    first_held = count - max(round(count * HELD_OUT), 2)
    learn_every, pair_every = -(-first_held // MAX_FRAMES) or 1, max((count - first_held) // MAX_PAIRS, 1)
    learned, held = [], {}
    for index, frame in enumerate(source):
        wanted = index % learn_every == 0 if index < first_held else (index - first_held) % pair_every < 2
        try:
            if wanted and index < first_held:
                learned.append(canvas(eight_bit(frame.read()), LONG_SIDE))
            elif wanted:
                held[index] = canvas(eight_bit(frame.read()), LONG_SIDE)
        except InputError as error:
            source.note(f"Skipped {frame.name}: {error}")
    pairs = [[held[a], held[b]] for a, b in itertools.pairwise(held) if b == a + 1]
    if len(learned) + len(held) < MIN_FRAMES or not pairs:
        raise InputError(f"{source.name} has fewer than {MIN_FRAMES} usable frames")
    return learned, pairs


def _score(settings: Settings, pairs: list[list[Image]]) -> dict[str, float]:
    """Verified matches between real frames, and correct ones between a frame and a known warp of it."""
    front, verified = FrontEnd.ours(settings), []
    for pair in pairs:
        tracker = Tracker(front.match, settings)
        verified.append([tracker(front.extract(image), 0) for image in pair][1].inliers)
    correct = front.score(warped_pairs(first for first, _ in pairs))["correct"]
    return {"verified_matches": round(float(np.mean(verified)), 1), "correct_matches": round(correct, 1)}
