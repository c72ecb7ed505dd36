"""ONNX Runtime on the CPU: the back end that runs everywhere, and the reference for the others."""

import os

from ..arrays import Array
from ..settings import Self

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read at import; without it the runtime reports usage to its maker

import onnxruntime

MAX_AUTO_THREADS = 4  # the networks are too small to use more


def thread_count(asked: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return asked or min(cores, MAX_AUTO_THREADS)


def side_by_side(settings: Self) -> Self:
    """For the detector and the matcher, which run at the same time: half of the threads each."""
    return settings.changed(threads=max(thread_count(settings.threads) // 2, 1)) if settings.detect else settings


class CpuGraph:
    def __init__(self, model: bytes, threads: int) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count(threads)
        # A pool that kept spinning after its run would take a core from the next network.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self.session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        return self.session.run(None, inputs)
