"""Limits how often something is done."""


class RateLimit:
    def __init__(self) -> None:
        self._last_s = float("-inf")

    def due(self, now_s: float, rate_hz: float) -> bool:
        """Whether to act now. A rate of 0 is no limit, and a clock that stands or steps back never blocks."""
        period = 1 / rate_hz if rate_hz else 0.0
        elapsed = now_s - self._last_s
        if 0 < elapsed < period * 0.98:
            return False
        self._last_s = now_s
        return True
