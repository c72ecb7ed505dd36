"""Makes rclpy messages."""

import array
from importlib import import_module
from typing import Any

import numpy as np

from ..io.messages import Messages


def _make(kind: str, **fields: Any) -> Any:
    package, name = kind.split("/")
    message = getattr(import_module(f"{package}.msg"), name)()
    for key, value in fields.items():
        if isinstance(getattr(message, key), array.array):
            # Assigning an array checks each element in Python: 69 ms for a 640x480 image, against 0.07.
            getattr(message, key).frombytes(value.view(np.uint8).data)
        else:
            setattr(message, key, value)
    return message


messages = Messages(_make)
