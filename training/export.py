"""From a trained task to a weights folder."""

import hashlib
import io
import json
import shutil
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import Any

import onnx
import safetensors.torch
import torch

from uw_perception.models.graphs import GRAPHS, Graph
from uw_perception.weights import FORMAT, MANIFEST, SHIPPED, Weights

from .recipe import Recipe
from .tasks.base import Task

OPSET = 17  # the newest that every TensorRT from 10.3 parses whole


def export(task: Task, folder: Path, base: Path = SHIPPED) -> None:
    """Put the task's networks into a weights folder. A new folder starts as a copy of `base`, so that it is whole."""
    for part in task.parts():
        _export(part, task.recipe, folder, base)


def _export(task: Task, recipe: Recipe, folder: Path, base: Path) -> None:
    card = {"config": asdict(task.net.config), **task.card(), "recipe": asdict(recipe), "scores": {}}
    state = {name: tensor.cpu().contiguous() for name, tensor in task.net.state_dict().items()}
    graph = GRAPHS[task.stage](card)
    graph.net.load_state_dict(state)
    files = {"onnx": to_onnx(graph), "safetensors": safetensors.torch.save(state)}
    card["sha256"] = {extension: hashlib.sha256(content).hexdigest() for extension, content in files.items()}
    if not (folder / MANIFEST).exists():
        shutil.copytree(base, folder, ignore=shutil.ignore_patterns("__*"), dirs_exist_ok=True)
    networks = Weights(folder).networks
    for extension, content in files.items():
        (folder / f"{task.stage}.{extension}").write_bytes(content)
    _write_manifest(folder, networks | {task.stage: card})


def record_scores(folder: Path, scores: dict[str, dict[str, Any]]) -> None:
    networks = Weights(folder).networks
    _write_manifest(
        folder, {name: card | {"scores": card["scores"] | scores.get(name, {})} for name, card in networks.items()}
    )


def _write_manifest(folder: Path, networks: dict[str, Any]) -> None:
    (folder / MANIFEST).write_text(json.dumps({"format": FORMAT, "networks": networks}, indent=1) + "\n")


def to_onnx(graph: Graph) -> bytes:
    buffer = io.BytesIO()
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # the tracer warns of each size that is fixed on purpose
        torch.onnx.export(
            graph.eval(),
            graph.example(),
            buffer,  # type: ignore[arg-type]
            input_names=list(graph.inputs),
            output_names=list(graph.outputs),
            dynamic_axes=graph.inputs,
            opset_version=OPSET,
            dynamo=False,  # the newer exporter starts at opset 18
        )
    onnx.checker.check_model(buffer.getvalue())
    return buffer.getvalue()
