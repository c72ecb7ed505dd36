"""An underwater perception front end: enhancement, detection, keypoints, matches and tracks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import InputError
from .settings import Settings

if TYPE_CHECKING:
    from .calibration import Calibration
    from .pipeline import Pipeline
    from .stages.detector import Detector
    from .stages.enhancer import Enhancer
    from .stages.keypoints import KeypointExtractor
    from .stages.matcher import Matcher

__all__ = ["Calibration", "Detector", "Enhancer", "InputError", "KeypointExtractor", "Matcher", "Pipeline", "Settings"]

# Imported on first use, so that a node handles Ctrl-C from its first moment and the launch file loads no runtime.
_HOMES = {
    "Calibration": "calibration",
    "Detector": "stages.detector",
    "Enhancer": "stages.enhancer",
    "KeypointExtractor": "stages.keypoints",
    "Matcher": "stages.matcher",
    "Pipeline": "pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)
