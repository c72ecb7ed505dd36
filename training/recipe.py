"""One YAML file describes one run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from uw_perception.errors import InputError
from uw_perception.schema import build, read_yaml


@dataclass(frozen=True)
class Recipe:
    task: str  # a key of `training.tasks.TASKS`
    config: str  # `paper` or `realtime`
    steps: int
    batch: int  # for each process
    learning_rate: float
    weight_decay: float = 0.01
    seed: int = 0
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of the network's configuration
    options: dict[str, Any] = field(default_factory=dict)  # fields of the task's `Options`

    def __post_init__(self) -> None:
        if min(self.steps, self.batch) < 1:
            raise InputError("steps and batch must be 1 or more")

    @staticmethod
    def read(path: Path) -> "Recipe":
        return build(Recipe, read_yaml(path), str(path))
