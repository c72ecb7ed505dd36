"""What each network learns from: its samples and its losses."""

from importlib import import_module

from uw_perception.schema import refuse_unknown

from .base import Task

TASKS = {
    "enhancer": "EnhancerTask",
    "detector": "DetectorTask",
    "joint": "JointTask",
    "keypoints": "KeypointTask",
    "magicpoint": "MagicPointTask",
    "superpoint": "SuperPointTask",
    "matcher": "MatcherTask",
}


def task_class(name: str) -> type[Task]:
    refuse_unknown([name], TASKS, "task")
    return getattr(import_module(f".{name}", __name__), TASKS[name])
