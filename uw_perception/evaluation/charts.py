"""Line charts, as the numbers that the page's SVG needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

POINTS = 400  # longer series are averaged down to this many


@dataclass(frozen=True)
class Chart:
    title: str
    top: float  # the value at the top edge
    lines: dict[str, str]  # name: SVG path in a 100 x 100 box
    labels: Sequence[str]  # spread along the horizontal axis


def chart(title: str, series: Mapping[str, Sequence[float]], labels: Sequence[str]) -> Chart:
    """Values are evenly spaced. NaN leaves a gap."""
    reduced = {
        name: np.array([np.ma.masked_invalid(part).mean(keepdims=True).filled(np.nan)[0] for part in parts])
        for name, values in series.items()
        for parts in [np.array_split(np.array(values, float), min(len(values), POINTS))]
    }
    highest = max(np.nan_to_num(values).max() for values in reduced.values())
    step = 10 ** np.floor(np.log10(highest)) / 2 if highest > 1e-9 else 1.0
    top = float(max(np.ceil(highest / step), 1) * step)
    lines = {}
    for name, values in reduced.items():
        drawn = np.r_[False, np.isfinite(values)]
        points = zip(np.linspace(0, 100, len(values)), 100 - 100 * values / top, drawn, drawn[1:], strict=False)
        lines[name] = "".join(f"{'L' if joined else 'M'}{x:.2f} {y:.2f}h0" for x, y, joined, shown in points if shown)
    return Chart(title, top, lines, labels)
