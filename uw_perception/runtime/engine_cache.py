"""Built engines on disk. An engine belongs to one model, shape, GPU and TensorRT, and crashes anywhere else."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

SEAL_BYTES = 32


def cached(network: str, identity: str, build: Callable[[], bytes]) -> bytes:
    """The engine for `identity`, built if need be. A file is used only if its seal fits both that and its content."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "uw_perception")
    path = folder / f"{network}-{_seal(identity, b'').hex()[:24]}.engine"
    stored = path.read_bytes() if path.exists() else b""
    if stored[:SEAL_BYTES] == _seal(identity, stored[SEAL_BYTES:]):
        return stored[SEAL_BYTES:]
    folder.mkdir(parents=True, exist_ok=True)
    engine = build()
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".partial", delete=False) as file:
        file.write(_seal(identity, engine) + engine)
    os.replace(file.name, path)
    return engine


def _seal(identity: str, engine: bytes) -> bytes:
    return hashlib.sha256(identity.encode() + b"\0" + engine).digest()
