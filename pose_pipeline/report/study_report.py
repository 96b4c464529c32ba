"""The report: one page for the study, its figures as files, and an overlay video for each clip."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from pose_pipeline.algorithms.moments import REASONS
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.progress import Progress, silent
from pose_pipeline.core.threads import cores, map_ahead
from pose_pipeline.engine.plan import ClipPlan
from pose_pipeline.query.connection import open_study
from pose_pipeline.report import groups
from pose_pipeline.report.clip_pictures import clip_pictures
from pose_pipeline.report.files import ReportFiles, replacing_figures
from pose_pipeline.report.html import write_page
from pose_pipeline.report.joint_curves import joint_curves
from pose_pipeline.report.lettering import undrawable
from pose_pipeline.report.overlay import remove_other_overlays, update_overlay
from pose_pipeline.report.palette import MARKED, SIDES, colour
from pose_pipeline.report.scene import Scene
from pose_pipeline.study.fates import notes
from pose_pipeline.study.study import Study
from pose_pipeline.tables.settings_views import px_per_mm

_THREADS = min(cores(), 8)
_METRICS = ("track_metrics", "zone_metrics", "contact_metrics")
_BY_CLIP = {
    "quality": "FROM clip_quality JOIN (SELECT clip, duration_s FROM clips) USING (clip)",
    "status": "FROM clip_status",
    "standing": "FROM clip_standing WHERE standing != 'counted'",
    "tracks": "FROM track_metrics LEFT JOIN contact_metrics USING (clip, track) ORDER BY track",
    "zones": "FROM zone_metrics ORDER BY zone = 'elsewhere', zone, track",
    "failed_checks": "FROM checks WHERE NOT passed",
    "moments": "FROM doubtful_moments ORDER BY risk DESC, start_frame",
    "limbed": "FROM human_tracks WHERE has_limbs ORDER BY track",
    "unnamed": "FROM track_animals WHERE NOT named",
    "groups": "FROM track_groups WHERE level IS NOT NULL",
}


def write_report(
    study: Study,
    files: ReportFiles,
    keys: Sequence[str],
    by: Sequence[str] = (),
    videos: bool = True,
    progress: Progress = silent,
) -> list[str]:
    """Write the page, the figures and the videos for the clips of `keys`. Returns what went amiss, as messages."""
    opened = open_study(study)
    with opened.connection as connection:
        tables = {name: _by_clip(connection, query) for name, query in _BY_CLIP.items()}
        # The page shows today's zones and scales, so it leaves out numbers that were made with others.
        outdated = {plan.key for plan in opened.doubtful if _has_old_numbers(plan)}
        for name, key in product(tables.keys() - {"status", "standing"}, outdated):
            tables[name][key] = []
        scenes = {key: Scene(study.clip(key), opened.snapshot.lake) for key in keys if tables["tracks"][key]}
        if not any(tables["quality"][key] for key in keys):
            raise UserError("there is nothing to report that is up to date; `pose-pipeline run` makes the tables")
        unit = "mm" if all(px_per_mm(scene.clip) for scene in scenes.values()) else "px"
        factors = groups.factors(connection, by, study.settings.study.analysis.factors or ())
        if factors and (outdated or len(keys) < len(study.paths)):
            # The tests must be of the dots that are shown, so both come from a connection that has no other clips.
            with open_study(study, groups.VIEWS, list(scenes)).connection as shown:
                compared = groups.compare(shown, factors, unit)
        else:
            compared = groups.compare(connection, factors, unit)
        figures = {each.file_name: each.chart for listed in compared.values() for each in listed.comparisons}
        problems = _write_videos(list(scenes.values()), files.videos, progress) if videos else {}
        clips: list[dict[str, Any]] = [
            {name: rows[key] for name, rows in tables.items()}
            | {"key": key, "path": study.paths[key], "scene": scenes.get(key), "video_problem": problems.get(key)}
            for key in keys
        ]

        def pictured() -> Iterator[dict[str, Any]]:
            """Pictures are made as the page gets to them, so only a few clips' are held at a time."""
            made = map_ahead(lambda clip: clip["scene"] and clip_pictures(clip["scene"]), clips, _THREADS)
            for done, (clip, pictures) in enumerate(zip(clips, made, strict=True)):
                progress("Drawing clips", done, len(clips))
                has_people = clip["scene"] and any(track["refusal"] is None for track in clip["limbed"])
                angles = joint_curves(connection, clip["scene"]) if has_people else None
                yield clip | {"pictures": pictures, "angles": angles}

        with replacing_figures(files, figures) as kept:
            write_page(
                files.page,
                "report.html",
                title=study.folder.name,
                notes=notes(study),
                unit=unit,
                compared=compared,
                figures=files.figures.relative_to(files.folder).as_posix(),
                clips=clips,
                clips_in_study=len(study.paths),
                pictured=pictured(),
                videos=videos,
                colour=colour,
                marked=MARKED,
                sides=SIDES,
                reasons=REASONS,
            )
    remove_other_overlays(files.videos, study.paths)
    behind = [plan for plan in opened.doubtful if plan.key in keys and (plan.state == "failed" or plan.key in outdated)]
    words = {"failed": "failed in"}
    lacking = (
        f"{plan.path} {words.get(plan.state, 'is left out until the next run:')} {plan.reason}" for plan in behind
    )
    return [*lacking, *problems.values(), *kept, *(_font_notes(list(scenes.values())) if videos else [])]


def _font_notes(scenes: Sequence[Scene]) -> Iterator[str]:
    if letters := undrawable(name for scene in scenes for name in scene.names):
        yield (
            f"no font on this computer has {letters[:20]!r}, so the videos show those letters' codes; install a font "
            "that has them, such as Noto (on Debian or Ubuntu, fonts-noto-cjk or fonts-noto-core), and report again"
        )


def _has_old_numbers(plan: ClipPlan) -> bool:
    """A clip that is `unchecked` may have, but a copied study would then have no report until it was run."""
    return plan.state != "unchecked" and any(plan.tables[name].needs_work for name in _METRICS if plan.tables)


def _by_clip(connection: DuckDBPyConnection, query: str) -> dict[str, Any]:
    result, rows = connection.sql(query), defaultdict(list)
    for values in result.fetchall():
        row = dict(zip(result.columns, values, strict=True))
        rows[row["clip"]].append(row)
    return rows


def _write_videos(scenes: Sequence[Scene], folder: Path, progress: Progress) -> dict[str, str]:
    def write(scene: Scene) -> str | None:
        try:
            update_overlay(scene, folder / f"{scene.clip.key}.mp4", max(_THREADS // len(scenes), 1))
        except UserError as error:
            return str(error)
        return None

    problems = {}
    pool = ThreadPoolExecutor(_THREADS)
    try:
        progress("Drawing videos", 0, len(scenes))
        for done, (scene, problem) in enumerate(zip(scenes, pool.map(write, scenes), strict=True), 1):
            progress("Drawing videos", done, len(scenes))
            if problem:
                problems[scene.clip.key] = problem
    finally:
        pool.shutdown(cancel_futures=True)
    return problems
