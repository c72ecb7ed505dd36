"""One YAML file describes one run."""

import math
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from uw_perception.errors import InputError
from uw_perception.schema import build, read_yaml

SECTIONS = ("overrides", "options", "enhancer", "detector")


@dataclass(frozen=True)
class Recipe:
    task: str  # a key of `training.tasks.TASKS`
    config: str  # `paper` or `realtime`
    steps: int
    batch: int  # for each process
    learning_rate: float
    restarts: list[int] = field(default_factory=list)  # steps at which the schedule begins again, a third as high
    weight_decay: float = 0.01
    seed: int = 0
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of the network's configuration
    options: dict[str, Any] = field(default_factory=dict)  # fields of the task's `Options`

    def __post_init__(self) -> None:
        if self.batch < 1 or any(first >= last for first, last in self._cycles()):
            raise InputError("steps and batch must be 1 or more, and restarts must rise and lie below steps")

    def rate(self, step: int) -> float:
        """In each cycle, a short warm-up and then half a cosine."""
        cycle = sum(restart < step for restart in self.restarts)
        first, last = self._cycles()[cycle]
        progress = (step - first) / (last - first)
        shape = min(progress / 0.03, 1.0) * (0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)
        return self.learning_rate * shape / 3**cycle

    def _cycles(self) -> list[tuple[int, int]]:
        return list(pairwise([0, *self.restarts, self.steps]))

    @staticmethod
    def read(path: Path) -> "Recipe":
        return build(Recipe, _with_bases(read_yaml(path), (path.resolve(),)), str(path))


def _with_bases(values: Any, files: tuple[Path, ...]) -> Any:
    """A mapping with `base: other.yaml` is that file, with the mapping's other keys laid over it."""
    if not isinstance(values, dict):
        return values
    own = {key: _with_bases(value, files) for key, value in values.items() if key != "base"}
    if "base" not in values:
        return own
    base = (files[-1].parent / str(values["base"])).resolve()
    if base in files:
        raise InputError(f"{base} is its own base")
    return _laid_over(_with_bases(read_yaml(base), (*files, base)), own)


def _laid_over(under: Any, over: Any) -> Any:
    """Sections merge key by key; a table of folders or numbers is replaced whole."""
    if not isinstance(under, dict):
        return over
    return under | {key: _laid_over(under.get(key), value) if key in SECTIONS else value for key, value in over.items()}
