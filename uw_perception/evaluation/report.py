"""report.html for a run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .charts import chart
from .gallery import Gallery
from .page import write_page
from .record import Record

TITLES = {
    "matches": "Matches",
    "inlier_share": "Inlier share",
    "tracks": "Tracks",
    "track_age": "Median track age, frames",
    "latency_ms": "Latency, ms",
}
COLUMNS = {
    "median_matches": ("Matches", "{:.0f}"),
    "median_inlier_share": ("Inliers", "{:.0%}"),
    "median_track_length": ("Track length", "{}"),
    "tracking_share": ("Tracking", "{:.0%}"),
    "median_latency_ms": ("Latency, ms", "{:.1f}"),
}
ODOMETRY = {
    "coverage": ("Odometry coverage", "{:.0%}"),
    "stretches": ("Stretches", "{}"),
    "rpe_m": ("Relative error, m", "{:.4f}"),
    "rpe_deg": ("Relative error, °", "{:.2f}"),
    "ate_m": ("Absolute error, m", "{:.4f}"),
}


def comparison(summary: dict[str, Any]) -> list[list[str]]:
    """One row a method, under a heading row."""
    methods = {name: values | values["odometry"] for name, values in summary["methods"].items()}
    posed = any(values["stretches"] for values in methods.values())
    offered = COLUMNS | ODOMETRY if posed else COLUMNS
    columns = {key: column for key, column in offered.items() if any(key in values for values in methods.values())}
    rows = [
        [name, *(form.format(values[key]) if key in values else "-" for key, (_, form) in columns.items())]
        for name, values in methods.items()
    ]
    return [["Method", *(title for title, _ in columns.values())], *rows]


def write_report(
    path: Path,
    summary: dict[str, Any],
    records: list[Record],
    seconds: Sequence[float],
    quality: Mapping[str, Sequence[float]],
    gallery: Gallery,
    video: str | None,
) -> None:
    labels = [f"{seconds[index]:.1f} s" for index in (0, len(seconds) // 2, -1)]
    charts = [chart(title, {r.name: r.series[key] for r in records}, labels) for key, title in TITLES.items()]
    charts.append(chart("Image quality, UCIQE", quality, labels))
    span, losses = max(len(seconds) - 1, 1), summary["lost_frames"]
    write_page(
        path,
        "report.html",
        title=summary["source"],
        summary=summary,
        rows=comparison(summary),
        posed=summary["odometry"]["stretches"],
        charts=charts,
        bands=[(100 * (first - 1) / span, max(100 * (last - first + 1) / span, 0.3)) for first, last in losses],
        losses=[f"{seconds[first]:.1f}" + f" to {seconds[last]:.1f}" * (last > first) + " s" for first, last in losses],
        gallery=gallery,
        video=video,
    )
