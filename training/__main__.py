"""python -m training: train a recipe, export a run into a weights folder, score that, or adapt it to a recording."""

import argparse
import json
import sys
from pathlib import Path

from uw_perception.errors import InputError
from uw_perception.evaluation.bench import prepare
from uw_perception.io.sources import Source
from uw_perception.settings import Settings
from uw_perception.weights import Weights

from .adapt import adapt
from .export import export, record_scores
from .loop import restore, train
from .recipe import Recipe
from .scores import score_weights


def main(arguments: list[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    try:
        if args.command == "train":
            train(Recipe.read(args.recipe), args.data, args.out, args.init, args.weights, args.workers)
        elif args.command == "export":
            export(restore(args.run), args.out)
            if args.engines:
                print(prepare(Settings(weights=str(args.out), backend="tensorrt"), tuple(args.engines)))
        elif args.command == "score":
            scores = score_weights(Weights(args.weights), args.data, args.pairs, args.boxes)
            print(json.dumps(scores, indent=1))
            if args.record:
                record_scores(Weights(args.weights).folder, scores)
        else:
            result = adapt(Source(args.source, Settings(), args.topic), args.out, args.steps, Weights(args.weights))
            print(f"On frames kept apart, before: {result['before']}\n{'after:':>29} {result['after']}")
            print(
                f"Better. Use it with weights:={args.out}"
                if result["better"]
                else "No better: keep the weights you have."
            )
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    option = commands.add_parser("train", help="train a recipe; the same command resumes it").add_argument
    option("recipe", type=Path)
    option("--data", type=Path, required=True, help="folder that the recipe's paths start from")
    option("--out", type=Path, required=True, help="run folder: checkpoint and TensorBoard log")
    option("--init", type=Path, help="safetensors file to start from")
    option("--weights", type=Path, help="weights folder of the networks upstream (the shipped one)")
    option("--workers", type=int, default=0, help="processes that make samples")

    option = commands.add_parser("export", help="put a run's network into a weights folder").add_argument
    option("run", type=Path)
    option("--out", type=Path, required=True, help="weights folder; a new one starts as a copy of the shipped one")
    option(
        "--engines", type=int, nargs=2, metavar=("WIDTH", "HEIGHT"), help="also build TensorRT engines for such frames"
    )

    option = commands.add_parser("score", help="score a weights folder on held-out data").add_argument
    option("--data", type=Path, required=True, help="folder that the sets' paths start from")
    option("--weights", type=Path, help="weights folder (the shipped one)")
    option("--pairs", nargs="*", default=["enhancement/uieb/test", "enhancement/lsui/valid"], help="paired sets")
    option("--boxes", nargs="*", default=["detection/aquarium/valid", "detection/ruie/valid"], help="labelled sets")
    option("--record", action="store_true", help="write the scores into the folder's manifest")

    option = commands.add_parser("adapt", help="fine-tune keypoints and matcher on a recording").add_argument
    option("source", help="a bag, a video or a folder of images")
    option("--out", type=Path, required=True, help="the new weights folder")
    option("--topic", default="", help="a bag's image topic, if it has several")
    option("--steps", type=int, default=900, help="for the keypoints; the matcher takes a third as many")
    option("--weights", type=Path, help="weights folder to start from (the shipped one)")
    return parser


if __name__ == "__main__":
    main()
