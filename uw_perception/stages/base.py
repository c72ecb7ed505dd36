"""What the four stages share."""

from typing import Any, ClassVar

from ..runtime.network import Network
from ..schema import refuse_unknown
from ..settings import Settings
from ..weights import Weights


class Stage:
    """One network with its settings. Keywords change single settings: `Detector(min_score=0.5, threads=1)`."""

    network: ClassVar[str]

    def __init__(self, settings: Settings | None = None, **changes: Any) -> None:
        refuse_unknown(changes, Settings.names("runtime", self.network), f"{self.network} setting")
        self.settings = (settings or Settings()).changed(**changes)
        weights = Weights(self.settings.weights)
        self.card = weights[self.network]
        self.graph = Network(self.network, weights, self.settings)
        self._set_up()

    def _set_up(self) -> None:
        """Check and load whatever else the settings name."""
