"""What a report replaces, removes and leaves alone in its folder."""

import shutil

import pytest

from pose_pipeline import UserError
from pose_pipeline.api.pages import report
from pose_pipeline.report.files import figure_name, part_name
from pose_pipeline_tests.studies import add_clip, update

pytestmark = pytest.mark.slow
METADATA = "path,genotype,sex\na.mp4,wt,F\nb.mp4,ko,M\n"


def held(folder):
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_old_figures_go_and_a_persons_files_stay(study):
    (study / "metadata.csv").write_text(METADATA)
    figures = study / "report" / "figures"
    report(study, None, ["genotype", "sex"], videos=False, out=None)
    shutil.copy(figures / "immobility-by-sex.svg", figures / "figure-2.svg")
    for name in ("distance-by-sex.svg", "distance-by-genotype.svg"):
        (figures / name).write_text("edited for the paper")
    before = held(figures)

    (note,) = report(study, None, ["genotype"], videos=False, out=None).notes
    after = held(figures)
    assert {name for name in after if "sex" in name} == {"distance-by-sex.svg"}
    assert after["distance-by-sex.svg"] == after["distance-by-genotype.kept-1.svg"] == b"edited for the paper"
    assert after["figure-2.svg"] == before["figure-2.svg"] and b"<svg" in after["distance-by-genotype.svg"]
    assert note.endswith("kept as distance-by-genotype.kept-1.svg")

    (study / "metadata.csv").write_text(METADATA.replace("ko", "mutant"))
    assert not report(study, None, ["genotype"], videos=False, out=None).notes
    assert held(figures).keys() == after.keys() and b"mutant" in held(figures)["distance-by-genotype.svg"]


def test_a_report_on_some_clips_leaves_the_whole_studys_alone(study, page):
    add_clip(study, "c.mp4", seed=2, frames=10)
    (study / "metadata.csv").write_text(METADATA + "c.mp4,ko,F\n")
    update(study)
    whole = report(study, None, ["genotype"], videos=True, out=None).file
    before = held(whole.parent)
    part = report(study, ["c.mp4", "a.mp4"], ["genotype"], videos=True, out=None).file
    after = held(whole.parent)
    assert before.items() < after.items() and not any(name.endswith(".mp4") for name in after.keys() - before)
    assert after[f"figures/{part.stem}/distance-by-genotype.svg"] != after["figures/distance-by-genotype.svg"]
    page.goto(part.as_uri())
    assert "2 of 3 recordings" in page.inner_text("header")
    page.locator("video").first.scroll_into_view_if_needed()
    page.wait_for_function("document.querySelector('video').videoWidth > 0")

    assert report(study, ["*"], ["sex"], videos=False, out=None).file == whole
    assert all(held(whole.parent)[name] == after[name] for name in after.keys() - before)
    part.write_text("mine")
    with pytest.raises(UserError, match="would be overwritten"):
        report(study, ["a.mp4", "c.mp4"], (), videos=False, out=None)


def test_the_video_of_a_clip_that_left_the_study_goes(study):
    videos = report(study, None, (), videos=True, out=None).file.with_name("videos")
    (gone,), (stays,) = videos.glob("a-*.mp4"), videos.glob("day*.mp4")
    shutil.copy(gone, videos / "for the talk.mp4")
    for file in study.glob("recordings/a.*"):
        file.unlink()
    report(study, None, (), videos=False, out=None)
    assert gone.exists()  # Its tables are still in the study.
    for folder in study.glob(f"lake/*/clip={gone.stem}"):
        shutil.rmtree(folder)
    report(study, None, (), videos=False, out=None)
    assert held(videos).keys() == {stays.name, f".{stays.stem}", "for the talk.mp4"}


def test_names_are_readable_distinct_and_short_enough():
    assert figure_name("time in 中央 by genotype") == "time-in-中央-by-genotype.svg"
    names = [figure_name(f"time in {zone}") for zone in ("A+", "a-", "../a", "区" * 200, "区" * 201)]
    names += [part_name(paths) for paths in (["a.mp4"], ["x/a.mp4"], ["a.mp4", "b.mp4"], ["a.mp4", "c.mp4"])]
    assert len(set(names)) == len(names) and all(len(name.encode()) < 120 and "/" not in name for name in names)
