"""Pairs left and right frames by stamp."""

from collections import deque
from typing import Generic, TypeVar

T = TypeVar("T")
WAITING = 8  # frames that one camera may be ahead of the other


class Pairing(Generic[T]):
    def __init__(self, tolerance_s: float) -> None:
        self.tolerance_ns, self.unpaired = tolerance_s * 1e9, 0
        self._waiting: list[deque[tuple[int, T]]] = [deque(maxlen=WAITING), deque(maxlen=WAITING)]

    def add(self, side: int, stamp_ns: int, item: T) -> list[T] | None:
        """[left, right] when the item completes a pair. Whatever waited from before that pair is dropped."""
        own, other = self._waiting[side], self._waiting[1 - side]
        gaps = [abs(stamp - stamp_ns) for stamp, _ in other]
        if not gaps or min(gaps) > self.tolerance_ns:
            self.unpaired += len(own) == WAITING
            own.append((stamp_ns, item))
            return None
        passed = [other.popleft() for _ in range(gaps.index(min(gaps)) + 1)]
        self.unpaired += len(own) + len(passed) - 1
        own.clear()
        return [passed[-1][1], item] if side else [item, passed[-1][1]]
