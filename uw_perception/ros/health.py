"""What a node counts, and how that reads on /diagnostics."""

import statistics
import time
from collections import deque
from typing import Any

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue

WINDOW_S = 3.0


class Health:
    def __init__(self) -> None:
        self.processed = self.failed = 0
        self._recent: deque[tuple[float, float, float]] = deque(maxlen=300)
        self._failure = (-WINDOW_S, "")

    def succeed(self, arrived: float, age_s: float) -> None:
        self.processed += 1
        self._recent.append((time.monotonic(), time.monotonic() - arrived, age_s))

    def fail(self, reason: str) -> None:
        self.failed += 1
        self._failure = (time.monotonic(), reason)

    def status(self, name: str, warnings: list[str], values: dict[str, Any]) -> DiagnosticStatus:
        now = time.monotonic()
        recent = [row for row in self._recent.copy() if now - row[0] < WINDOW_S]
        timing = {"rate_hz": (len(recent) - 1) / (recent[-1][0] - recent[0][0]) if len(recent) > 1 else 0.0}
        if recent:
            timing["latency_ms"], timing["age_ms"] = (1e3 * statistics.median(r[i] for r in recent) for i in (1, 2))
        level = DiagnosticStatus.WARN if warnings else DiagnosticStatus.OK
        if now - self._failure[0] < WINDOW_S:
            level, warnings = DiagnosticStatus.WARN if recent else DiagnosticStatus.ERROR, [self._failure[1], *warnings]
        shown: dict[str, Any] = {key: f"{value:.1f}" for key, value in timing.items()}
        shown |= {"processed": self.processed, "failed": self.failed, **values}
        pairs = [KeyValue(key=key, value=str(value)) for key, value in shown.items()]
        return DiagnosticStatus(level=level, name=name, message=" ".join(warnings) or "OK", values=pairs)
