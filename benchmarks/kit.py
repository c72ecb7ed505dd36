"""The matching benchmark kit (score_matching.py, peers.py and their data), which is not part of this repository."""

import argparse
import sys
from importlib import import_module
from pathlib import Path
from typing import Any


def load(parser: argparse.ArgumentParser) -> tuple[Any, argparse.Namespace]:
    parser.add_argument("--kit", type=Path, required=True, help="the folder of score_matching.py")
    args = parser.parse_args()
    args.data = args.kit.parent / "data/matching"
    sys.path.append(str(args.kit))
    return import_module("score_matching"), args
