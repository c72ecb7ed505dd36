"""One YAML file describes one run."""

import math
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
    restart: int = 0  # step at which the schedule ends and begins again, at a third of the rate; 0 is never
    weight_decay: float = 0.01
    seed: int = 0
    overrides: dict[str, Any] = field(default_factory=dict)  # fields of the network's configuration
    options: dict[str, Any] = field(default_factory=dict)  # fields of the task's `Options`

    def __post_init__(self) -> None:
        if min(self.steps, self.batch) < 1 or not 0 <= self.restart < self.steps:
            raise InputError("steps and batch must be 1 or more, and restart less than steps")

    def rate(self, step: int) -> float:
        """A short warm-up, then half a cosine."""
        again = 0 < self.restart < step
        progress = (step - self.restart) / (self.steps - self.restart) if again else step / (self.restart or self.steps)
        shape = min(progress / 0.03, 1.0) * (0.01 + 0.99 * (1 + math.cos(math.pi * progress)) / 2)
        return self.learning_rate * shape / (3 if again else 1)

    @staticmethod
    def read(path: Path) -> "Recipe":
        return build(Recipe, read_yaml(path), str(path))
