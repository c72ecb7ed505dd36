"""From YAML and other loose values to checked dataclasses."""

import contextlib
import dataclasses
import difflib
import re
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import yaml

from .errors import InputError

T = TypeVar("T")


def read_yaml(path: Path) -> Any:
    """A YAML file, or one of OpenCV's, whose header and matrix tags are not YAML."""
    try:
        return yaml.safe_load(re.sub(rb"%YAML:1\.0|!!opencv-matrix", b"", path.read_bytes())) or {}
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {error}") from error


def refuse_unknown(names: Iterable[str], known: Iterable[str], kind: str) -> None:
    """Raise for the first name that is not known, suggesting the nearest."""
    choices = sorted(known)
    for name in names:
        if name not in choices:
            close = difflib.get_close_matches(str(name), choices, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(choices)}"
            raise InputError(f"unknown {kind} {name!r}; {hint}")


def build(cls: type[T], values: Any, origin: str) -> T:
    """The dataclass `cls` from a mapping. Errors begin with `origin`."""
    try:
        if not isinstance(values, Mapping):
            raise InputError("expected `name: value` lines")
        types = typing.get_type_hints(cls)
        refuse_unknown(values, types, "key")
        for field in dataclasses.fields(cls):  # type: ignore[arg-type]
            if field.name not in values and field.default is field.default_factory is dataclasses.MISSING:
                raise InputError(f"{field.name} is missing")
        return cls(**{name: convert(name, value, types[name]) for name, value in values.items()})
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def convert(name: str, value: Any, kind: Any) -> Any:
    """A value as its declared type, from what a file or a command line gives: `1` for `1.0`, `a,b` for a tuple."""
    kind = typing.get_origin(kind) or kind
    if kind in (int, float) and not isinstance(value, bool):
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            number = float(value)  # YAML reads 1e-3 as text
            if kind(number) == number:
                return kind(number)
    elif kind is bool and str(value).lower() in ("true", "false"):
        return str(value).lower() == "true"
    elif kind is tuple and isinstance(value, str | list | tuple | set):
        items = value.split(",") if isinstance(value, str) else value
        return tuple(text for item in items if (text := str(item).strip()))
    elif type(value) is kind or (kind is str and isinstance(value, Path)):
        return kind(value)
    raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}")
