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
from .attacks import DETECTION_ATTACKS, PAPER_ATTACKS
from .chain import Chain
from .data.files import read_folders, read_pairs
from .data.labels import read_labelled
from .export import export, record_scores
from .loop import restore, train
from .perturbed import Attacker
from .recipe import Recipe
from .scores import score_weights
from .tables import Rows, Tables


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
        elif args.command == "tables":
            _tables(args)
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


def _tables(args: argparse.Namespace) -> None:
    victim = Weights(args.attacked or args.weights)
    chain = Chain.of(victim, enhance=not args.no_enhancer)
    attacker = Attacker(chain, victim["detector"]["classes"], args.budget, args.steps)
    tables = Tables(Weights(args.weights), attacker, not args.no_enhancer)
    print(f"Attacks: {args.steps} steps of PGD within {args.budget}/255")
    for name in args.pairs:
        _show(f"Tables II and III, {name}", tables.paired(read_pairs(args.data / name)[:: args.every]))
    for name in args.images:
        _show(f"Tables II and III, {name}", tables.unpaired(read_folders(args.data, [name])[:: args.every]))
    for name in args.boxes:
        items = read_labelled(args.data / name)[:: args.every]
        _show(f"Table IV, {name}", tables.detection(items, args.attacks))
        if args.discriminator:
            _show(f"The discriminator's verdicts in percent, {name}", tables.separation(items))


def _show(title: str, rows: Rows) -> None:
    for index, (name, values) in enumerate(rows):
        if not index:
            print(f"\n{title}\n{'':20}" + "".join(f"{column:>13}" for column in values))
        print(f"{name:20}" + "".join(f"{value:13.3f}" for value in values.values()), flush=True)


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

    held_out = argparse.ArgumentParser(add_help=False)
    option = held_out.add_argument
    option("--data", type=Path, required=True, help="folder that the sets' paths start from")
    option("--weights", type=Path, help="weights folder (the shipped one)")
    option("--pairs", nargs="*", default=["enhancement/uieb/test", "enhancement/lsui/valid"], help="paired sets")
    option("--boxes", nargs="*", default=["detection/aquarium/valid", "detection/ruie/valid"], help="labelled sets")

    option = commands.add_parser("score", help="score a weights folder", parents=[held_out]).add_argument
    option("--record", action="store_true", help="write the scores into the folder's manifest")

    option = commands.add_parser("tables", help="the CARNet paper's tables II-IV", parents=[held_out]).add_argument
    option("--images", nargs="*", default=["detection/ruie/valid/JPEGImages"], help="sets without references")
    option("--attacks", nargs="*", default=PAPER_ATTACKS, choices=DETECTION_ATTACKS, help="on the detector")
    option("--budget", type=int, default=2, choices=range(256), metavar="LEVELS", help="out of 255 (2)")
    option("--steps", type=int, default=10, choices=range(1001), metavar="N", help="of PGD; 0 is random noise (10)")
    option("--every", type=int, default=1, choices=range(1, 1001), metavar="N", help="take every Nth picture")
    option("--attacked", type=Path, help="make the attacks on this other weights folder, and transfer them")
    option("--no-enhancer", action="store_true", help="give the detector the raw frames")
    option("--discriminator", action="store_true", help="also how well it tells the attacks apart")

    option = commands.add_parser("adapt", help="fine-tune keypoints and matcher on a recording").add_argument
    option("source", help="a bag, a video or a folder of images")
    option("--out", type=Path, required=True, help="the new weights folder")
    option("--topic", default="", help="a bag's image topic, if it has several")
    option("--steps", type=int, default=900, help="for the keypoints; the matcher takes a third as many")
    option("--weights", type=Path, help="weights folder to start from (the shipped one)")
    return parser


if __name__ == "__main__":
    main()
