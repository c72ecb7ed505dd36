"""Torch on CUDA, in FP16 with CUDA graphs, for desktops without TensorRT. Not yet run on a GPU."""

import threading
from typing import Any

import torch
from torch import nn

from ..arrays import Array
from ..models.graphs import Graph, restore_graph
from ..weights import Weights
from .precision import HALF
from .verify import Shapes, built_in_inputs

WARM_UP = 3
_ONE_CAPTURE = threading.Lock()


def load(network: str, weights: Weights, device: str) -> Graph:
    graph = restore_graph(network, weights)
    autocast = torch.autocast(device, torch.float16, cache_enabled=False)  # a cached cast would outlive its capture
    for part in filter(None, (getattr(graph.net, name) for name in HALF[network])):
        for module in part if isinstance(part, nn.ModuleList) else [part]:
            module.forward = autocast(module.forward)
            module.register_forward_hook(lambda _module, _inputs, output: _widened(output))
    return graph.to(device).requires_grad_(False)


def _widened(output: Any) -> Any:
    return [x.float() for x in output] if isinstance(output, list) else output.float()


def prepare(network: str, weights: Weights, shapes: Shapes, _threads: int) -> "CapturedGraph":
    if not torch.cuda.is_available():
        raise RuntimeError("torch finds no GPU")
    with _ONE_CAPTURE:
        return CapturedGraph(load(network, weights, "cuda"), built_in_inputs(shapes))


class CapturedGraph:
    def __init__(self, module: Graph, example: dict[str, Array]) -> None:
        self._module, self._stream, self._graph = module, torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self._pinned = {name: torch.tensor(array).pin_memory() for name, array in example.items()}
        self._inputs = {name: tensor.cuda() for name, tensor in self._pinned.items()}
        self._stream.wait_stream(torch.cuda.current_stream())
        # TF32 convolutions would round the Hessian's inputs to 10 bits.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False), torch.cuda.stream(self._stream):
            for _ in range(WARM_UP):
                module(**self._inputs)
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._outputs = module(**self._inputs)
        self._results = [torch.empty(x.shape, dtype=x.dtype, pin_memory=True) for x in self._outputs]

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        with torch.cuda.stream(self._stream):
            for name, array in inputs.items():
                self._pinned[name].numpy()[...] = array
                self._inputs[name].copy_(self._pinned[name], non_blocking=True)
            self._graph.replay()
            for result, output in zip(self._results, self._outputs, strict=True):
                result.copy_(output, non_blocking=True)
        self._stream.synchronize()
        return [result.numpy().copy() for result in self._results]
