"""uw-perception: underwater enhancement, detection, matching and tracking, on recordings and on the vehicle."""

import argparse
import dataclasses
import logging
import signal
import sys
import threading
from importlib import metadata
from pathlib import Path
from typing import Any

from .errors import InputError
from .schema import build, read_yaml
from .settings import Settings

INTERRUPTED = 130


def main(arguments: list[str] | None = None) -> None:
    args = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    try:
        status = args.action(args)
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status:
        sys.exit(status)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="uw-perception", description=__doc__)
    parser.add_argument("--version", action="version", version=metadata.version("uw_perception"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(action: Any, settings: bool = True) -> Any:
        added = commands.add_parser(action.__name__.lstrip("_"), help=action.__doc__, description=action.__doc__)
        added.set_defaults(action=action)
        if settings:
            _add_settings(added)
        return added.add_argument

    option = command(_run)
    option("source", help="a ROS 2 or ROS 1 bag, a video, a folder of images, or `builtin`")
    option("--out", type=Path, required=True, help="folder for the results")
    option("--overwrite", action="store_true", help="replace earlier results there")
    option("--topic", default="", help="a bag's image topic, if it has several")
    option("--right-topic", default="", help="a bag's right camera")
    option("--start", type=float, default=0.0, help="seconds from the first frame")
    option("--end", type=float, default=float("inf"), help="seconds from the first frame")
    option("--stride", type=int, default=1, help="take every Nth frame")
    option(
        "--compare",
        nargs="*",
        metavar="METHOD",
        help="also run orb, sift, klt, no-enhancer or a weights folder (the first four)",
    )
    option("--poses", help="true poses: a topic of the bag, or a TUM file")
    option(
        "--extrinsic",
        nargs=7,
        type=float,
        metavar=("X", "Y", "Z", "QX", "QY", "QZ", "QW"),
        help="the camera on that body",
    )
    option("--colmap", action="store_true", help="write colmap/database.db")
    option("--brief", action="store_true", help="write no bag and no video")

    option = command(_demo)
    option("source", nargs="?", default="builtin", help="as for `run` (the built-in dive)")
    option("--topic", default="", help="a bag's image topic, if it has several")
    option("--out", type=Path, default=Path("demo"), help="folder in which each demo gets its own")

    option = command(_simulate, settings=False)
    option("--out", type=Path, required=True, help="the bag's folder")
    option("--frames", type=int, default=100)
    option("--level", type=int, default=3, help="turbidity, 1 to 5")
    option("--seed", type=int, default=0)
    option("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"))
    option("--snow", type=int, default=0, help="particles in view, such as 300")
    option("--caustics", type=float, default=0.0, help="strength, such as 0.5")
    option("--survey", action="store_true", help="two opposite legs")

    option = command(_tables)
    option("sets", nargs="*", type=Path, help="folders of images, or of such folders (RUIE's UIQS and UCCS)")
    option("--out", type=Path, required=True, help="the page to write, with plots")
    option("--pairs", type=int, default=10, help="for each column")

    command(_bench)("--frames", type=int, default=100, help="at each size")
    command(_soak)("--frames", type=int, default=30_000)
    command(_build)("--size", type=int, nargs=2, default=(640, 480), metavar=("WIDTH", "HEIGHT"), help="of the frames")

    option = command(_check)
    option("--topic", required=True, help="the camera's image topic")
    option("--camera-info-topic", default="", help="its calibration (camera_info beside it)")
    option("--min-rate", type=float, default=5.0, help="frames a second that the camera and the pipeline must reach")
    option("--seconds", type=float, default=4.0, help="how long to listen, from the first frame")
    return parser


def _add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("settings")
    group.add_argument("--settings", type=Path, metavar="FILE", help="YAML, such as a run's settings.yaml")
    for field in dataclasses.fields(Settings):
        kind: Any = {"action": argparse.BooleanOptionalAction} if field.type is bool else {"metavar": "X"}
        about = field.metadata["about"] + (f" ({field.default})" if field.default not in ("", ()) else "")
        group.add_argument(f"--{field.name.replace('_', '-')}", default=argparse.SUPPRESS, help=about, **kind)


def _settings(args: argparse.Namespace) -> Settings:
    saved = build(Settings, read_yaml(args.settings), str(args.settings)) if args.settings else Settings()
    return saved.changed(**{name: value for name, value in vars(args).items() if name in vars(saved)})


def _run(args: argparse.Namespace) -> int:
    """Process every frame of a recording, and write a report."""
    from .evaluation.run import RunOptions, run
    from .evaluation.trajectory import true_poses
    from .io.sources import Source
    from .memory import keep_freed_memory

    keep_freed_memory()
    source, stop = Source(args.source, _settings(args), args.topic, args.right_topic), threading.Event()
    compare = ["orb", "sift", "klt", "no-enhancer"] if args.compare == [] else args.compare or []
    truth = true_poses(source.bag, args.poses, args.extrinsic)
    options = RunOptions(args.start, args.end, args.stride, compare, truth, args.colmap, args.brief, args.overwrite)

    def finish_early(number: int, _frame: Any) -> None:
        signal.signal(number, signal.SIG_DFL)  # a second one ends it at once
        stop.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish_early)
    summary = run(source, args.out, options, stop)
    print("{frames} frames, {skipped} skipped; median {median_matches:g} matches; {fps} a second".format(**summary))
    print(f"Open {args.out / 'report.html'}")
    return INTERRUPTED if stop.is_set() else 0


def _demo(args: argparse.Namespace) -> int:
    """Start the ROS nodes on this host, play a recording through them, and save what they publish."""
    from .ros.demo import demo

    print(f"Open {demo(args.source, args.topic, args.out, _settings(args))}")
    return 0


def _simulate(args: argparse.Namespace) -> int:
    """Write a bag of a rendered dive, with calibration and true poses."""
    from .simulation.bag import write_dive
    from .simulation.dive import Dive

    write_dive(
        Dive(args.frames, args.level, args.seed, tuple(args.size), args.snow, args.caustics, args.survey), args.out
    )
    return 0


def _tables(args: argparse.Namespace) -> int:
    """Count keypoints, matches and correct matches for ORB, SIFT and ours, over blur levels and image sets."""
    from .evaluation.pairs import paper_tables

    if args.out.exists() or args.pairs < 1:
        raise InputError(f"{args.out} exists already" if args.out.exists() else "--pairs must be 1 or more")
    args.out.parent.mkdir(parents=True, exist_ok=True)
    for heading, rows, _ in paper_tables(_settings(args), args.sets, args.pairs, args.out):
        print(
            f"\n{heading}: keypoints / matches / correct", *("".join(f"{c:20}" for c in row) for row in rows), sep="\n"
        )
    return 0


def _bench(args: argparse.Namespace) -> int:
    """Time each stage at 640x480, 720p and 1080p."""
    from .evaluation.bench import bench

    bench(_settings(args), args.frames)
    return 0


def _soak(args: argparse.Namespace) -> int:
    """Run the ROS nodes on frames with faults mixed in, and check that they survive in flat memory."""
    from .ros.soak import soak

    return 0 if soak(_settings(args), args.frames) else 1


def _build(args: argparse.Namespace) -> int:
    """Build and verify the TensorRT engines for frames of one size."""
    from .evaluation.bench import prepare

    print(prepare(_settings(args).changed(backend="tensorrt"), tuple(args.size)))
    return 0


def _check(args: argparse.Namespace) -> int:
    """Before a dive: check the camera's topic, rate and calibration, then build, verify and time the networks."""
    from .ros.check import check

    return 0 if check(_settings(args), args.topic, args.camera_info_topic, args.min_rate, args.seconds) else 1
