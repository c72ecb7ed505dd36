"""The one training loop: resumable, logged to TensorBoard, on a GPU if there is one, distributed under torchrun."""

import os
import time
from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import torch
import yaml
from safetensors.torch import load_file
from torch import distributed, nn
from torch.utils.data import DataLoader, Dataset
from torch.utils.tensorboard import SummaryWriter

from uw_perception.errors import InputError

from .recipe import Recipe
from .tasks import task_class
from .tasks.base import Batch, Task

LOG_STEPS = 50
CHECKPOINT_SECONDS = 60
CHECKPOINT, RECIPE = "checkpoint.pt", "recipe.yaml"


class Batches(Dataset[Batch]):
    """A step's batch depends only on the seed, the process and the step, so a resumed run sees the same data."""

    def __init__(self, task: Task, rank: int) -> None:
        self.task, self.rank = task, rank

    def __getitem__(self, step: int) -> Batch:
        rng = np.random.default_rng([self.task.recipe.seed, self.rank, step])
        return self.task.batch(rng, step)


def restore(run: Path) -> Task:
    """The task of a run folder, with its newest weights."""
    if not (run / CHECKPOINT).exists():
        raise InputError(f"{run} holds no {CHECKPOINT}")
    recipe = Recipe.read(run / RECIPE)
    task = task_class(recipe.task)(recipe)
    task.load_state_dict(torch.load(run / CHECKPOINT, "cpu", weights_only=True)["task"])
    return task


def train(
    recipe: Recipe, data: Path, run: Path, init: Path | None = None, weights: Path | None = None, workers: int = 0
) -> None:
    """Train into the folder `run`, from its checkpoint if it has one, else from the safetensors file `init`."""
    resuming = (run / CHECKPOINT).exists()
    if resuming and Recipe.read(run / RECIPE) != recipe:
        raise InputError(f"{run} holds a run of another recipe; choose another folder")
    device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")
    rank = int(os.environ.get("RANK", 0))
    cv2.setNumThreads(1)
    torch.manual_seed(recipe.seed)
    torch.set_flush_denormal(True)

    task = task_class(recipe.task)(recipe).to(device)
    task.prepare(data, weights)
    optimiser = _optimiser(task)
    first = 0
    if resuming:
        state = torch.load(run / CHECKPOINT, device, weights_only=True)
        task.load_state_dict(state["task"])
        optimiser.load_state_dict(state["optimiser"])
        first = state["step"]
    elif init:
        task.start_from(load_file(init))
    else:
        task.initialise()
    model: nn.Module = task.train()
    if "RANK" in os.environ:
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
        model = nn.parallel.DistributedDataParallel(task, find_unused_parameters=True)
    if rank == 0:
        run.mkdir(parents=True, exist_ok=True)
        (run / RECIPE).write_text(yaml.safe_dump(asdict(recipe), sort_keys=False))
        writer = SummaryWriter(str(run), purge_step=first + 1)

    recent: dict[str, list[float]] = defaultdict(list)
    began = saved = time.monotonic()
    batches = DataLoader(Batches(task, rank), None, sampler=range(first, recipe.steps), num_workers=workers)
    for step, batch in enumerate(batches, first + 1):
        for group in optimiser.param_groups:
            group["lr"] = group["pace"] * recipe.rate(step)
        torch.manual_seed(hash((recipe.seed, rank, step)))  # so that a resumed run draws the same attacks and dropout
        terms = model({name: value.to(device) for name, value in batch.items()})
        loss = torch.stack([value for name, value in terms.items() if not name.startswith("_")]).sum()
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(task.parameters(), 2.0, error_if_nonfinite=True, foreach=True)
        optimiser.step()
        if rank:
            continue
        for name, value in terms.items():
            recent[name.lstrip("_")].append(value.item())
        last = step == recipe.steps
        if step % LOG_STEPS == 0 or last:
            means = {name: sum(values) / len(values) for name, values in recent.items()}
            for name, mean in means.items():
                writer.add_scalar(name, mean, step)
            shown = " ".join(f"{name} {mean:.4f}" for name, mean in means.items())
            print(f"step {step}/{recipe.steps} {time.monotonic() - began:.0f} s  {shown}", flush=True)
            recent.clear()
        if time.monotonic() - saved > CHECKPOINT_SECONDS or last:
            partial = run / f"{CHECKPOINT}.partial"
            torch.save({"task": task.state_dict(), "optimiser": optimiser.state_dict(), "step": step}, partial)
            partial.replace(run / CHECKPOINT)
            saved = time.monotonic()
    if rank == 0:
        writer.close()
    if distributed.is_initialized():
        distributed.destroy_process_group()


def _optimiser(task: Task) -> torch.optim.Optimizer:
    alike = defaultdict(list)
    for name, parameter in task.named_parameters():
        if parameter.requires_grad:
            alike[task.pace(name), task.recipe.weight_decay * (parameter.ndim > 1)].append(parameter)
    groups = [{"params": members, "pace": pace, "weight_decay": decay} for (pace, decay), members in alike.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), fused=True)
