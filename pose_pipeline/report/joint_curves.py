"""Each person's clinical angles over time, with the range that each joint moved through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from pose_pipeline.report import time_charts
from pose_pipeline.report.palette import SIDES
from pose_pipeline.report.scene import Scene

MOVEMENTS = ("hip_flexion", "knee_flexion", "ankle_dorsiflexion", "shoulder_flexion", "elbow_flexion")
MOST_PEOPLE = 4
_STRETCHES = 600
_BY_STRETCH = """
    SELECT
        track, movement, side, (frame - $start) // $frames AS stretch,
        avg(time_s) AS time_s, min(angle_deg) AS low, avg(angle_deg) AS mean, max(angle_deg) AS high
    FROM clinical_angles
    WHERE clip = $clip AND list_contains($tracks, track)
    GROUP BY ALL
"""


@dataclass(frozen=True)
class Joint:
    name: str
    ranges: dict[str, dict[str, Any]]
    """Each side's row of `range_of_motion`."""
    chart: bytes | None
    """None if every angle is withheld."""


@dataclass(frozen=True)
class JointCurves:
    people: dict[str, list[Joint]]
    """The joints of the first `MOST_PEOPLE` tracks, counting those with an angle first."""
    left_out: int
    is_averaged: bool


def joint_curves(connection: DuckDBPyConnection, scene: Scene) -> JointCurves:
    key, (start, stop) = scene.clip.key, scene.facts["analysed"]
    ranges = (
        connection.sql("FROM range_of_motion WHERE clip = ? ORDER BY side", params=[key]).to_arrow_table().to_pylist()
    )
    measured = {row["track"] for row in ranges if row["measured_share"]}
    people = sorted({row["track"] for row in ranges}, key=lambda name: (name not in measured, scene.tracks.index(name)))
    frames, shown = -(-(stop - start) // _STRETCHES), people[:MOST_PEOPLE]
    rows = connection.execute(
        _BY_STRETCH, {"clip": key, "tracks": shown, "start": start, "frames": frames}
    ).fetchnumpy()
    values = np.array([np.ma.filled(rows[name], np.nan) for name in ("time_s", "low", "mean", "high")])

    def joint(track: str, movement: str) -> Joint:
        own = {row["side"]: row for row in ranges if (row["track"], row["movement"]) == (track, movement)}
        name, curves = movement.replace("_", " "), {}
        for side in SIDES:
            chosen = (rows["track"] == track) & (rows["movement"] == movement) & (rows["side"] == side)
            curves[side] = np.full((len(values), _STRETCHES), np.nan)
            curves[side][:, rows["stretch"][chosen]] = values[:, chosen]
        has_angles = any(row["measured_share"] for row in own.values())
        return Joint(name, own, time_charts.both_sides(curves, f"{name} (°)") if has_angles else None)

    joints = {track: [each for movement in MOVEMENTS if (each := joint(track, movement)).ranges] for track in shown}
    return JointCurves(joints, len(people) - len(shown), frames > 1)
