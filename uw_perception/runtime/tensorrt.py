"""TensorRT 10.3 to 11: pinned buffers, and one CUDA graph from the upload to the download. Not yet run on a GPU."""

import atexit
import ctypes
import hashlib
import platform
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import tensorrt as trt
from cuda.bindings import runtime as cudart

from ..arrays import Array
from ..weights import Weights
from .engine_cache import cached
from .specialise import specialise
from .verify import Shapes

_LOGGER = trt.Logger(trt.Logger.WARNING)
_ONE_BUILD = threading.Lock()  # builds time their kernels, and a Jetson has memory for one


def prepare(network: str, weights: Weights, shapes: Shapes, _threads: int) -> "Engine":
    model = specialise(network, weights.read(network, "onnx"), shapes)
    gpu = _cuda(cudart.cudaGetDeviceProperties, 0)
    identity = (
        hashlib.sha256(model).hexdigest(),  # covers the weights, the shapes and each layer's precision
        (gpu.name, gpu.major, gpu.minor, gpu.multiProcessorCount),
        trt.__version__,
        platform.machine(),
    )
    graph = onnx.load_from_string(model).graph
    plan = cached(network, repr(identity), lambda: _build(model))
    return Engine(plan, [tensor.name for tensor in graph.input], [tensor.name for tensor in graph.output])


def _build(model: bytes) -> bytes:
    """In a process of its own, so that a crash in the builder, or Ctrl-C during it, leaves this one sound."""
    with _ONE_BUILD, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "engine")
        command = [sys.executable, "-m", f"{__package__}.engine_builder", str(path)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as builder:
            atexit.register(builder.kill)
            complaints = builder.communicate(model)[1].decode(errors="replace")
            atexit.unregister(builder.kill)
        if builder.returncode:
            raise RuntimeError(f"the build failed with status {builder.returncode}: {complaints.strip()[-500:]}")
        return path.read_bytes()


def _cuda(call: Callable[..., Any], *arguments: Any) -> Any:
    status, *values = call(*arguments)
    if status != cudart.cudaError_t.cudaSuccess:
        raise RuntimeError(f"{call.__name__} failed with {status!r}")
    return values[0] if values else None


class Engine:
    def __init__(self, plan: bytes, inputs: list[str], outputs: list[str]) -> None:
        self._runtime = trt.Runtime(_LOGGER)
        self._engine = self._runtime.deserialize_cuda_engine(plan)
        self._context = self._engine and self._engine.create_execution_context()
        if not self._context:
            raise RuntimeError("TensorRT could not load the engine")
        self._inputs, self._outputs, owned = inputs, outputs, ExitStack()
        weakref.finalize(self, owned.close).atexit = False
        self._stream = _cuda(cudart.cudaStreamCreateWithFlags, cudart.cudaStreamNonBlocking)
        owned.callback(cudart.cudaStreamDestroy, self._stream)
        self._host: dict[str, Array] = {}
        self._device: dict[str, int] = {}
        for name in inputs + outputs:
            shape, kind = tuple(self._engine.get_tensor_shape(name)), trt.nptype(self._engine.get_tensor_dtype(name))
            size = int(np.prod(shape)) * np.dtype(kind).itemsize
            pinned, self._device[name] = _cuda(cudart.cudaMallocHost, size), _cuda(cudart.cudaMalloc, size)
            owned.callback(cudart.cudaFreeHost, pinned)
            owned.callback(cudart.cudaFree, self._device[name])
            self._host[name] = np.frombuffer((ctypes.c_byte * size).from_address(pinned), kind).reshape(shape)
            self._host[name].fill(0)
            self._context.set_tensor_address(name, self._device[name])

        self._enqueue()  # TensorRT finishes setting itself up on the first run, which cannot be captured
        _cuda(cudart.cudaStreamSynchronize, self._stream)
        _cuda(
            cudart.cudaStreamBeginCapture, self._stream, cudart.cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal
        )
        try:
            self._enqueue()
        finally:
            graph = _cuda(cudart.cudaStreamEndCapture, self._stream)
        owned.callback(cudart.cudaGraphDestroy, graph)
        self._graph = _cuda(cudart.cudaGraphInstantiate, graph, 0)
        owned.callback(cudart.cudaGraphExecDestroy, self._graph)

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        for name, array in inputs.items():
            np.copyto(self._host[name], array)
        _cuda(cudart.cudaGraphLaunch, self._graph, self._stream)
        _cuda(cudart.cudaStreamSynchronize, self._stream)
        return [self._host[name].copy() for name in self._outputs]

    def _enqueue(self) -> None:
        kinds, copy = cudart.cudaMemcpyKind, cudart.cudaMemcpyAsync
        for name in self._inputs:
            host = self._host[name]
            _cuda(copy, self._device[name], host.ctypes.data, host.nbytes, kinds.cudaMemcpyHostToDevice, self._stream)
        if not self._context.execute_async_v3(int(self._stream)):
            raise RuntimeError("TensorRT could not run the engine")
        for name in self._outputs:
            host = self._host[name]
            _cuda(copy, host.ctypes.data, self._device[name], host.nbytes, kinds.cudaMemcpyDeviceToHost, self._stream)
