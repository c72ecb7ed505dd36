"""Each network with the steps around it that run on the device. These are what is exported, and what CUDA runs."""

from typing import Any, ClassVar

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from ..steering import steer
from ..weights import Weights
from .carnet import CARNet, CARNetConfig
from .ssd import SSD, SSDConfig
from .superglue import SuperGlue, SuperGlueConfig
from .superpoint import SuperPoint, SuperPointConfig


class Graph(nn.Module):
    inputs: ClassVar[dict[str, dict[int, str]]]  # each input's free axes
    outputs: ClassVar[tuple[str, ...]]
    net: Any

    def example(self) -> tuple[Tensor, ...]:
        raise NotImplementedError


class EnhancerGraph(Graph):
    inputs: ClassVar = {"views": {}}
    outputs = ("gain", "offset", "saturation")

    def __init__(self, card: dict[str, Any]) -> None:
        super().__init__()
        self.net = CARNet(CARNetConfig(**card["config"]))

    def example(self) -> tuple[Tensor, ...]:
        return (torch.rand(2, self.net.config.size, self.net.config.size, 3) * 255,)

    def forward(self, views: Tensor) -> tuple[Tensor, ...]:
        """The thumbnail and the patches are one input, since ONNX would drop one that no discriminator reads."""
        slope, offset, saturation = self.net(*(views.permute(0, 3, 1, 2) / 255).split(1)).correction
        return (slope - saturation)[0].permute(1, 2, 0), offset[0].permute(1, 2, 0) * 255, saturation.flatten()


class DetectorGraph(Graph):
    inputs: ClassVar = {"image": {}}
    outputs = ("boxes", "scores", "labels")
    CANDIDATES = 600

    def __init__(self, card: dict[str, Any]) -> None:
        super().__init__()
        self.net = SSD(SSDConfig(**card["config"]), len(card["classes"]))

    def example(self) -> tuple[Tensor, ...]:
        return (torch.randint(256, (self.net.config.size, self.net.config.size, 3), dtype=torch.uint8),)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        boxes, logits, _ = self.net(image.float().permute(2, 0, 1)[None])
        scores, index = logits[0].softmax(1)[:, 1:].flatten().topk(self.CANDIDATES)
        row = index // self.net.classes
        return boxes[0, row], scores, (index - row * self.net.classes).int()


class KeypointGraph(Graph):
    # The length of `slots` is the number of points: a shape, unlike a value, is a constant once an engine is built.
    inputs: ClassVar = {"grey": {0: "height", 1: "width"}, "mask": {0: "rows", 1: "columns"}, "slots": {0: "points"}}
    outputs = ("keypoints", "scores", "descriptors")

    def __init__(self, card: dict[str, Any]) -> None:
        super().__init__()
        self.net = SuperPoint(SuperPointConfig(**card["config"]))

    def example(self) -> tuple[Tensor, ...]:
        stride = self.net.config.stride
        return torch.rand(96, 160) * 255, torch.ones(96 // stride, 160 // stride), torch.ones(50)

    def forward(self, grey: Tensor, mask: Tensor, slots: Tensor) -> tuple[Tensor, ...]:
        xy, scores, descriptors = self.net.detect(grey[None, None], mask[None, None], slots.shape[0])
        return xy, scores * slots, descriptors


class MatcherGraph(Graph):
    """Finds the roll between two images on their descriptors, undoes it, and matches."""

    inputs: ClassVar = {"xy": {}, "scores": {}, "descriptors": {}}
    outputs = ("partners", "confidence", "roll")
    ANGLES, COARSE_STEP, VOTERS = 72, 6, 192
    angles: Tensor
    steerers: Tensor

    def __init__(self, card: dict[str, Any]) -> None:
        super().__init__()
        self.net = SuperGlue(SuperGlueConfig(**card["config"]))
        angles = np.linspace(0, 2 * np.pi, self.ANGLES, endpoint=False, dtype=np.float32)
        steerers = steer(np.eye(self.net.config.width, dtype=np.float32), angles)
        self.register_buffer("angles", torch.from_numpy(angles), persistent=False)
        self.register_buffer("steerers", torch.from_numpy(steerers), persistent=False)

    def example(self) -> tuple[Tensor, ...]:
        count, width = self.net.config.points, self.net.config.width
        descriptors = nn.functional.normalize(torch.randn(2, count, width), dim=2)
        return torch.rand(2, count, 2) - 0.5, torch.rand(2, count), descriptors

    def forward(self, xy: Tensor, scores: Tensor, descriptors: Tensor) -> tuple[Tensor, ...]:
        turn = self._turn(*descriptors[:, : self.VOTERS])
        roll = self.angles[turn]
        rotation = torch.cat([roll.cos(), roll.sin(), -roll.sin(), roll.cos()]).reshape(2, 2)
        xy = torch.cat([xy[:1] @ rotation, xy[1:]])
        descriptors = torch.cat([descriptors[:1] @ self.steerers[turn], descriptors[1:]])
        best, partners = self.net(xy[None], scores[None], descriptors[None])[0, :-1, :-1].max(1)
        return partners.int(), best.exp(), roll

    def _turn(self, first: Tensor, second: Tensor) -> Tensor:
        """The index (1,) of the angle at which the descriptors agree best: coarsely, then on that angle's pairs."""
        similarity = (first @ self.steerers[:: self.COARSE_STEP]).flatten(0, 1) @ second.T
        similarity = similarity.reshape(-1, len(first), len(second))
        weights = ((similarity.amax(2) - 1) * 12).exp()
        coarse = weights.sum(1).argmax(0, keepdim=True)
        products = (first * weights[coarse].T).T @ second[similarity[coarse][0].argmax(1)]
        return (self.steerers.flatten(1) @ products.reshape(-1, 1)).argmax(0)


GRAPHS = {"enhancer": EnhancerGraph, "detector": DetectorGraph, "keypoints": KeypointGraph, "matcher": MatcherGraph}


def restore_graph(network: str, weights: Weights) -> Graph:
    graph = GRAPHS[network](weights[network])
    graph.net.load_state_dict(safetensors.torch.load(weights.read(network, "safetensors")))
    return graph.eval()
