"""OpenVINO, with the learned layers in bfloat16, for processors that have it. Convolutions take a third of the time."""

import sys
import threading

from ..arrays import Array
from ..weights import Weights
from .cpu import thread_count
from .specialise import in_bfloat16
from .verify import Shapes

# Importing OpenVINO's model converter reports usage to its maker. With this entry, the package goes without it.
sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]

import openvino  # noqa: E402


def prepare(network: str, weights: Weights, shapes: Shapes, threads: int) -> "CompiledGraph":
    return CompiledGraph(in_bfloat16(network, weights.read(network, "onnx")), shapes, threads)


class CompiledGraph:
    def __init__(self, onnx: bytes, shapes: Shapes, threads: int) -> None:
        core = openvino.Core()
        model = core.read_model(onnx)
        model.reshape({name: list(shape) for name, shape in shapes})  # with free shapes it takes twice as long
        options = {
            "EXECUTION_MODE_HINT": "ACCURACY",  # each layer in the type that the graph gives it
            "INFERENCE_NUM_THREADS": thread_count(threads),
            "ENABLE_CPU_PINNING": False,
        }
        self._request = core.compile_model(model, "CPU", options).create_infer_request()
        self._lock = threading.Lock()

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        with self._lock:
            return list(self._request.infer(inputs).values())
