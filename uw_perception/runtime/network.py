"""One network on the best back end that works. The CPU serves while a GPU is being prepared."""

import ctypes
import logging
import threading
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ..arrays import Array
from ..errors import InputError
from ..settings import Settings
from ..weights import Weights
from .cpu import CpuGraph
from .verify import Shapes, verify

Runner = Callable[[dict[str, Array]], list[Array]]
NEEDS = {  # the best last
    "openvino": ("openvino", "onnx"),
    "cuda": ("torch", "timm", "safetensors"),
    "tensorrt": ("tensorrt", "cuda", "onnx"),
}
CPU_INFO = Path("/proc/cpuinfo")
NO_GAIN = "no faster for this network"
KEPT_SHAPES = 4
log = logging.getLogger("uw_perception")


def obstacle(backend: str) -> str:
    """Why a back end cannot run here, found without the seconds that importing it takes. Empty if it may."""
    if backend == "openvino":
        if not (CPU_INFO.exists() and "avx512_bf16" in CPU_INFO.read_text()):
            return "the CPU has no bfloat16"
    else:
        try:
            ctypes.CDLL("libcuda.so.1")
        except OSError:
            return "no NVIDIA driver"
    missing = [name for name in NEEDS[backend] if find_spec(name) is None]
    return f"the Python module {missing[0]} is not installed" if missing else ""


class _Plan:
    """How inputs of one shape are run."""

    def __init__(self, runner: Runner) -> None:
        self.backend, self.runner, self.preparing = "cpu", runner, ""
        self.settled = threading.Event()


class Network:
    def __init__(self, name: str, weights: Weights, settings: Settings) -> None:
        self.name, self._weights, self._asked = name, weights, settings.backend
        # The enhancer is hundreds of tiny operators, and handing those between threads costs what it saves.
        self._threads = 1 if name == "enhancer" else settings.threads
        self._cpu = CpuGraph(weights.read(name, "onnx"), self._threads)
        wanted = [backend for backend in NEEDS if self._asked in ("auto", backend)]
        self._missing = {backend: reason for backend in wanted if (reason := obstacle(backend))}
        if name == "enhancer" and "openvino" in wanted:
            self._missing.setdefault("openvino", NO_GAIN)
        self._candidates = [backend for backend in wanted if backend not in self._missing]
        self._failed: dict[str, str] = {}
        self._plans: dict[Shapes, _Plan] = {}
        self._plan = _Plan(self._cpu)
        self._refuse(self._missing)

    def __call__(self, inputs: dict[str, Array]) -> list[Array]:
        if not self._candidates:
            return self._cpu(inputs)
        shapes = tuple((name, array.shape) for name, array in inputs.items())
        self._plan = plan = self._plans.get(shapes) or self._start(shapes)
        others = [item for item in self._plans.items() if item[0] != shapes]
        self._plans = dict([*others, (shapes, plan)][-KEPT_SHAPES:])
        self._refuse(self._failed)
        try:
            return plan.runner(inputs)
        except RuntimeError as error:
            if plan.backend == "cpu":
                raise
            self._fail(plan.backend, error)
            self._refuse(self._failed)
            plan.backend, plan.runner = "cpu", self._cpu
            return self._cpu(inputs)

    def wait(self) -> None:
        """Until every shape seen so far has its final back end."""
        for plan in self._plans.values():
            plan.settled.wait()
        self._refuse(self._failed)

    def describe(self) -> str:
        """The back end in use, and why."""
        reasons = [f"{backend}: {reason}" for backend, reason in (self._missing | self._failed).items()]
        if self._candidates and not self._plan.settled.is_set():
            reasons.append(f"until {self._candidates[-1]} is ready")
        why = "; ".join(reasons) or ("the best there is" if self._asked == "auto" else "as asked")
        return f"{self._plan.backend} ({why})"

    def warnings(self) -> list[str]:
        notes = [f"The {self.name} network cannot use {backend}: {reason}." for backend, reason in self._failed.items()]
        if self._plan.preparing:
            notes.append(f"Preparing {self._plan.preparing} for {self.name}; {self._plan.backend} serves meanwhile.")
        return notes

    def _start(self, shapes: Shapes) -> _Plan:
        plan = _Plan(self._cpu)
        if self._candidates == ["openvino"]:  # it is quick, and waiting gives the same frame the same result
            self._prepare(shapes, plan)
        else:
            threading.Thread(target=self._prepare, args=(shapes, plan), daemon=True).start()
        return plan

    def _prepare(self, shapes: Shapes, plan: _Plan) -> None:
        for backend in self._candidates:
            plan.preparing = backend
            try:
                module = import_module(f".{backend}", __package__)
                runner = module.prepare(self.name, self._weights, shapes, self._threads)
                verify(self.name, shapes, runner, self._cpu)
                plan.backend, plan.runner = backend, runner
            except Exception as error:  # drivers and their bindings raise all kinds
                self._fail(backend, error)
        plan.preparing = ""
        plan.settled.set()

    def _fail(self, backend: str, error: Exception) -> None:
        self._failed = self._failed | {backend: str(error)}
        log.warning("The %s network cannot use %s: %s", self.name, backend, error)

    def _refuse(self, reasons: dict[str, str]) -> None:
        if reasons.get(self._asked, NO_GAIN) != NO_GAIN:
            raise InputError(f"backend {self._asked} cannot run the {self.name} network: {reasons[self._asked]}")
