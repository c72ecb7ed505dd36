"""python -m training: train a recipe, export a run into a weights folder, score a weights folder."""

import argparse
import json
import sys
from pathlib import Path

from uw_perception.errors import InputError

from .loop import train
from .recipe import Recipe


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    command = commands.add_parser("train", help="train a recipe; the same command resumes it")
    command.add_argument("recipe", type=Path)
    command.add_argument("--data", type=Path, required=True, help="folder that the recipe's paths start from")
    command.add_argument("--out", type=Path, required=True, help="run folder: checkpoint and TensorBoard log")
    command.add_argument("--init", type=Path, help="safetensors file to start from")
    command.add_argument("--weights", type=Path, help="weights folder of the networks upstream (default: shipped)")
    command.add_argument("--workers", type=int, default=0, help="processes that make samples")
    args = parser.parse_args(arguments)
    try:
        if args.command == "train":
            train(Recipe.read(args.recipe), args.data, args.out, args.init, args.weights, args.workers)
    except InputError as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
