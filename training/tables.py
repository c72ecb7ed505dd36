"""The CARNet paper's tables II-IV. Attacks are made in torch; every score comes from the stages as they ship."""

from collections.abc import Iterator

import numpy as np
import torch

from uw_perception import Detector, Enhancer
from uw_perception.arrays import Image
from uw_perception.errors import InputError
from uw_perception.weights import Weights

from .chain import Chain, patches
from .data.labels import Labelled
from .perturbed import DAMAGE, Attacker, as_tensor
from .scores import average_precision, fidelity, quality
from .triplet import jensen_shannon

Rows = Iterator[tuple[str, dict[str, float]]]


class Tables:
    def __init__(self, weights: Weights, attacker: Attacker, enhance: bool) -> None:
        self._weights, self._attacker = weights, attacker
        self._enhancer = Enhancer(weights=weights.folder) if enhance else None
        self._detector = Detector(weights=weights.folder, min_score=0.01)

    def paired(self, pairs: list[tuple[Image, Image]]) -> Rows:
        for name, images in self._versions(pairs):
            yield name, fidelity(images, [reference for _, reference in pairs]) | quality(images)

    def unpaired(self, raw: list[Image]) -> Rows:
        for name, images in self._versions(self._with_stand_ins(raw)):
            yield name, quality(images)

    def detection(self, items: list[Labelled], attacks: list[str]) -> Rows:
        def score(images: list[Image]) -> dict[str, float]:
            return average_precision([self._detector(image) for image in self._enhanced(images)], items)

        raw = [item.image for item in items]
        yield "clean", score(raw)
        for attack in attacks:
            yield attack, score(self._attacker.detection(items, attack))
        for name, images in _damaged(raw):
            yield name, score(images)

    def separation(self, items: list[Labelled]) -> Rows:
        """Each odd frame is given the kind whose mean mix, over the even frames, is nearest to its own."""
        net, raw = Chain.of(self._weights).enhancer, [item.image for item in items]
        if not (net and net.discriminator) or len(items) < 2:
            raise InputError("--discriminator needs an enhancer that has one, and two pictures or more")
        kinds = {
            "clean": raw,
            "vision": self._attacker.vision(self._with_stand_ins(raw)),
            "detection": self._attacker.detection(items, "cwa"),
        }
        mixes = [torch.cat([net.discriminate(patches(net, as_tensor([i]))) for i in v]) for v in kinds.values()]
        centres = torch.stack([mix[::2].mean(0) for mix in mixes])
        for name, mix in zip(kinds, mixes, strict=True):
            counts = jensen_shannon(mix[1::2], centres).argmin(1).bincount(minlength=len(kinds))
            yield name, dict(zip(kinds, (100 * counts / counts.sum()).tolist(), strict=True))

    def _versions(self, pairs: list[tuple[Image, Image]]) -> Iterator[tuple[str, list[Image]]]:
        raw = [image for image, _ in pairs]
        yield "raw", raw
        yield "enhanced", self._enhanced(raw)
        yield "vision attack", self._enhanced(self._attacker.vision(pairs))
        for name, images in _damaged(raw):
            yield name, self._enhanced(images)

    def _with_stand_ins(self, raw: list[Image]) -> list[tuple[Image, Image]]:
        """Where there is no reference, the attack leads away from the clean frame's own enhancement."""
        return list(zip(raw, self._enhanced(raw), strict=True))

    def _enhanced(self, images: list[Image]) -> list[Image]:
        return list(map(self._enhancer, images)) if self._enhancer else images


def _damaged(images: list[Image]) -> Iterator[tuple[str, list[Image]]]:
    for name, damage in DAMAGE.items():
        rng = np.random.default_rng(0)
        yield name, [damage(image, rng) for image in images]
