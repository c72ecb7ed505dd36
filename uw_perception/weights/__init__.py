"""A weights folder: ONNX to run, safetensors to fine-tune, and a manifest with hashes, recipes and scores."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..errors import InputError

SHIPPED = Path(__file__).parent
MANIFEST = "manifest.json"
FORMAT = 1
NETWORKS = ("enhancer", "detector", "keypoints", "matcher")


class Weights:
    def __init__(self, folder: str | Path | None = None) -> None:
        self.folder = Path(folder).expanduser() if folder else SHIPPED
        try:
            manifest = json.loads((self.folder / MANIFEST).read_bytes())
            version, self.networks = manifest["format"], manifest["networks"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.folder} is not a weights folder: {MANIFEST}: {error}") from error
        if version != FORMAT:
            raise InputError(f"{self.folder} has weights format {version}; this release reads {FORMAT}")

    def __getitem__(self, network: str) -> dict[str, Any]:
        if network not in self.networks:
            raise InputError(f"{self.folder} holds no {network} network")
        return self.networks[network]

    def read(self, network: str, extension: str) -> bytes:
        """The network's `onnx` or `safetensors` file, checked against the manifest."""
        path, expected = self.folder / f"{network}.{extension}", self[network]["sha256"][extension]
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from error
        if hashlib.sha256(content).hexdigest() != expected:
            raise InputError(f"{path} does not match its hash in {MANIFEST}: it is damaged or from another folder")
        return content
