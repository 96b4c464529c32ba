"""The report in a real browser, and the overlay's frames."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from pose_pipeline import UserError
from pose_pipeline.formats.video import read_frames
from pose_pipeline.report.files import ReportFiles
from pose_pipeline.report.overlay import overlay_frames, update_overlay
from pose_pipeline.report.palette import MARKED, colour
from pose_pipeline.report.scene import Scene
from pose_pipeline.report.study_report import write_report
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import add_clip, command, configure, rows, update

MARKUP = "<img src=x onerror=alert(1)> $a_b$ 野生"
ZONES = {"<b>left</b>": {"rectangle": [0, 0, 160, 240]}}


def report(folder, **options):
    study = Study(folder)
    return write_report(study, ReportFiles(folder / "report"), list(study.paths), **options)


def scene_of(folder):
    study = Study(folder)
    return Scene(study.all_clips[0], study.lake)


@pytest.mark.slow
def test_the_report_in_a_browser(study, page, tmp_path):
    (study / "metadata.csv").write_text(f"path,genotype\na.mp4,{MARKUP}\nb.mp4,wt\nlost.mp4,wt\n", encoding="utf-8")
    configure(study, zones=ZONES, px_per_mm=2, tracking={"count": 2})
    # The mice of one clip are lost for half a second, which makes a doubtful moment.
    predictions = study / "recordings" / "a.csv"
    header, *lines = predictions.read_text().splitlines()
    predictions.write_text("\n".join([header, *(line for line in lines if not 8 <= int(line.split(",")[0]) < 23)]))
    update(study)
    (study / "recordings" / "new.mp4").write_text("not yet run")
    assert [note.split()[0] for note in report(study)] == ["new.mp4"]
    page.goto((shutil.move(study / "report", tmp_path / "sent") / "index.html").as_uri())

    expect(page.locator("#notices")).to_contain_text("'lost.mp4' matches no recording")
    expect(page.locator("#notices")).to_contain_text("new.mp4: incomplete")
    expect(page.locator("#quality tr")).to_have_count(4)
    card = page.locator(".factor figure").first
    expect(card.locator("figcaption b")).to_have_text("Time in <b>left</b>")
    means = rows(study, "SELECT level, mean FROM group_summary WHERE factor = 'genotype' AND metric = 'distance_mm'")
    assert dict(means).keys() == {MARKUP, "wt", None} and dict(means)[None] is None  # `new.mp4` is in no group yet.
    for level, mean in filter(all, means):
        row = page.locator("figure", has_text="Distance").first.locator("tr", has_text=level)
        assert float(row.locator("td").last.inner_text().split()[0]) == pytest.approx(mean, rel=0.01)
    expect(page.locator(".clip th", has_text="in contact (s)")).to_have_count(2)
    assert page.locator("img").count() == 7 + 2 * 4
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100)")

    page.locator("[data-seek]").first.click()
    page.wait_for_function("document.querySelector('video').getVideoPlaybackQuality().totalVideoFrames > 5")
    assert page.evaluate("[document.querySelector('video').videoWidth, document.querySelector('video').duration]") == [
        480,
        pytest.approx(1),
    ]


def test_the_overlay_marks_each_point_where_it_is(study):
    scene = scene_of(study)
    frames = list(overlay_frames(scene))
    points = rows(study, f"SELECT frame, track, x, y, origin FROM poses WHERE clip = '{scene.clip.key}' AND y < 215")
    assert len(frames) == 30 and {origin for *_, origin in points} > {"detected"}

    def shows(frame, x, y, shade, within):
        column, row = np.rint((np.array([x, y]) + 0.5) * 1.5 - 0.5).astype(int)
        patch = frames[frame][row - within : row + within + 1, column - within : column + within + 1].astype(int)
        return np.abs(patch - list(bytes.fromhex(shade[1:]))).max(axis=-1).min() < 50

    for frame, track, x, y, origin in points:
        assert origin == "filled" or shows(frame, x, y, colour(scene.tracks.index(track)), within=0)
        assert origin == "detected" or shows(frame, x, y, MARKED, within=6)


def test_a_video_is_drawn_again_only_when_it_would_differ(study, tmp_path):
    def drawn():
        update_overlay(scene_of(study), tmp_path / "overlay.mp4")
        return (tmp_path / "overlay.mp4").stat().st_mtime_ns

    first = drawn()
    assert drawn() == first
    configure(study, zones=ZONES)
    assert drawn() != first


def test_clips_without_a_usable_video(study):
    recordings = study / "recordings"
    add_clip(study, "only poses.mp4", seed=2)
    (recordings / "only poses.mp4").unlink()
    (recordings / "a.mp4").unlink()
    (study / "metadata.csv").write_text("path,fps\nonly poses.csv,30\n")
    update(study)
    (recordings / "day 2" / "b.mp4").write_text("overwritten")
    assert ["b.mp4" in problem for problem in report(study)] == [True]
    assert [len(list(read_frames(video))) for video in study.glob("report/videos/*.mp4")] == [30, 30]


def test_clips_with_little_or_nothing_in_them(study):
    configure(study, recordings={"day 2": {"arena": {"circle": [0, 0, 1]}}}, zones=dict.fromkeys("Aa", *ZONES.values()))
    (study / "metadata.csv").write_text("path,start_s,cage\na.mp4,0.8,1\n")
    update(study)
    assert report(study, by=["Cage"]) == []
    assert "No subject was found." in (study / "report" / "index.html").read_text(encoding="utf-8")
    assert len(list(study.glob("report/figures/time-in-a-*"))) == 2


def test_mistakes_are_named(study, tmp_path):
    with pytest.raises(UserError, match="no column 'sex'; it has path"):
        report(study, by=["sex"])
    (tmp_path / "empty" / "recordings").mkdir(parents=True)
    assert "nothing to report" in command("report", "--study", tmp_path / "empty").stderr
