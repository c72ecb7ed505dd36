"""The interface between a task and the training loop."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numpy as np
from torch import Tensor, nn
from torch.utils.data import default_collate

from uw_perception.errors import InputError
from uw_perception.schema import refuse_unknown

from ..recipe import Recipe

Config = TypeVar("Config")
Batch = dict[str, Tensor]
Sample = dict[str, Any]


class Task(nn.Module):
    """Constructing a task builds its network and reads no data, so that export needs none."""

    stage: ClassVar[str]  # the network's name in a weights folder
    net: Any

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe

    def configuration(self, configs: Mapping[str, Config]) -> Config:
        refuse_unknown([self.recipe.config], configs, "configuration")
        config: Any = configs[self.recipe.config]
        refuse_unknown(self.recipe.overrides, vars(config), "override")
        return dataclasses.replace(config, **self.recipe.overrides)

    def card(self) -> dict[str, Any]:
        """What the manifest must say, beside the configuration, for the network to be used."""
        return {}

    def parts(self) -> list["Task"]:
        """One task for each network that this one trains."""
        return [self]

    def pace(self, parameter: str) -> float:
        """The named parameter's learning rate, as a multiple of the recipe's."""
        return 1.0

    def start_from(self, state: dict[str, Tensor]) -> None:
        try:
            self.net.load_state_dict(state)
        except RuntimeError as error:
            raise InputError(f"the weights to start from are not those of this recipe's {self.stage}") from error

    def initialise(self) -> None:
        """Called once, when a run starts from nothing."""

    def prepare(self, data: Path, weights: Path | None) -> None:
        """Read what `sample` needs. `weights` holds the networks that feed this one; None means the shipped ones."""
        raise NotImplementedError

    def sample(self, rng: np.random.Generator) -> Sample:
        """One example, as arrays whose shapes are the same throughout a batch."""
        raise NotImplementedError

    def samples(self, rng: np.random.Generator, step: int) -> list[Sample]:
        """One step's batch."""
        return [self.sample(rng) for _ in range(self.recipe.batch)]

    def batch(self, rng: np.random.Generator, step: int) -> Batch:
        return default_collate(self.samples(rng, step))

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        """Weighted losses by name. Names that begin with an underscore are only logged."""
        raise NotImplementedError
