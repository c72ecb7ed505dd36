"""Runs one exported graph on the best back end that works."""

from ..settings import Settings
from ..weights import Weights
from .cpu import CpuGraph


def load(network: str, weights: Weights, settings: Settings) -> CpuGraph:
    return CpuGraph(weights.read(network, "onnx"), settings.threads)
