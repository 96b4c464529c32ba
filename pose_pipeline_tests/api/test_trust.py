"""Bad clips cannot hide in good numbers, and nothing of the user's is overwritten."""

import errno
import warnings

import numpy as np
import pytest
from nwbinspector import Importance, inspect_nwbfile
from pynwb import NWBHDF5IO

from pose_pipeline import UserError, connect, export, load_poses
from pose_pipeline.api.pages import report
from pose_pipeline.formats.export.subject import subject_fields
from pose_pipeline_tests.lab_files import NAMES, jittered, recording, walk, write_deeplabcut
from pose_pipeline_tests.studies import add_clip, command, configure, rows, update

ZONES = {"left": {"rectangle": [0, 0, 160, 240]}}


@pytest.fixture
def troubled(study):
    """Beside its two good clips, one that fails a check and one that fails."""
    add_clip(study, "sparse.mp4", seed=2)
    header, *lines = (sparse := study / "recordings" / "sparse.csv").read_text().splitlines(keepends=True)
    sparse.write_text("".join([header, *(line for line in lines if int(line.split(",")[0]) >= 15)]))
    update(study)
    recording(study, "broken.mp4").write_bytes(b"no video")
    with pytest.raises(UserError):
        update(study)
    (study / "metadata.csv").write_text("path,genotype\na,wt\nb,ko\nsparse,wt\nbroken,het\n")
    return study


@pytest.mark.slow
def test_run_prints_what_it_decided_and_the_checks_that_fail(troubled):
    write_deeplabcut(
        recording(troubled, "m.csv"), jittered(np.hstack([walk(0), np.full((300, 1, 2), 9)])), [*NAMES, "led"]
    )
    configure(troubled, video={"fps": 30})
    said = command("run", "--study", troubled).stderr
    assert "decided: m.csv: these keypoints stay put, so they are landmarks (see skeleton.landmarks): led" in said
    assert "check failed: sparse.mp4: coverage is 0.5" in said and "1 clip with a failed check" in said


def test_connect_warns_of_failed_and_stale_clips(study):
    with warnings.catch_warnings(action="error"):
        connect(study).close()
    configure(study, recordings={"a.mp4": {"zones": ZONES}})
    with pytest.warns(UserWarning, match=r"^a\.mp4 is incomplete: zone_metrics: zones changed$"):
        connect(study).close()


def test_group_figures_name_the_clips_that_they_doubt_or_leave_out(troubled):
    query = """SELECT level, recordings, doubted, left_out FROM group_summary
        WHERE factor = 'genotype' AND metric = 'coverage'"""
    assert rows(troubled, query) == [("het", 0, [], ["broken.mp4"]), ("ko", 1, [], []), ("wt", 2, ["sparse.mp4"], [])]
    configure(troubled, recordings={"day 2": {"px_per_mm": 2}})
    assert rows(troubled, query)[1] == ("ko", 1, ["day 2/b.mp4"], [])


@pytest.mark.slow
@pytest.mark.parametrize("change", [{"zones": ZONES}, {"px_per_mm": 2}])
def test_the_report_never_draws_new_settings_over_old_numbers(troubled, change):
    configure(troubled, recordings={"a.mp4": change})
    page = report(troubled, None, ["genotype"], videos=False, out=None)
    html = page.file.read_text(encoding="utf-8")
    caveats = html.partition("caveats")[2].partition("</div>")[0]
    assert [name in caveats for name in (">a.mp4", "broken.mp4", "it fails coverage", "b.mp4")] == [True] * 3 + [False]
    assert "<polygon" not in html and any(note.startswith("a.mp4 is left out") for note in page.notes)
    configure(troubled, **change)
    with pytest.raises(UserError, match="nothing to report that is up to date"):
        report(troubled, None, (), videos=False, out=None)


@pytest.mark.slow
def test_a_report_overwrites_only_a_report(study, tmp_path):
    (study / "index.html").write_text("mine")
    (tmp_path / "paper" / "figures").mkdir(parents=True)
    (tmp_path / "drive").mkdir()
    (study / "recordings" / "linked").symlink_to(tmp_path / "drive")
    for out in (study, tmp_path / "paper", study / "recordings" / "x", study / "lake", tmp_path / "drive" / "x"):
        with pytest.raises(UserError, match=r"would be overwritten|would be taken for input"):
            report(study, None, (), videos=False, out=out)
    assert (study / "index.html").read_text() == "mine"
    assert len({report(study, None, (), videos=False, out=tmp_path / "new").file for _ in range(2)}) == 1


@pytest.mark.slow
@pytest.mark.parametrize("has_ages", [True, False])
def test_nwb_describes_each_animal_and_passes_the_inspector(study, has_ages):
    ages = (",Age (weeks)", ",12", ",") if has_ages else ("",) * 3
    (study / "metadata.csv").write_text("path,track,species,sex{}\na,,mouse,male{}\na,track_1,,F{}\n".format(*ages))
    files = export(study, "a.mp4", format="nwb").files["a.mp4"]
    for file, sex in zip(files, "MF", strict=True):
        with NWBHDF5IO(file) as stored:
            subject = stored.read().subject
            assert (subject.species, subject.sex, subject.age) == ("Mus musculus", sex, "P12W" if has_ages else "P0D/")
        assert list(inspect_nwbfile(file, importance_threshold=Importance.CRITICAL)) == []


@pytest.mark.parametrize(
    ("column", "cell", "age"),
    [("age", "P90", "P90D"), ("age", "p3m", "P3M"), ("age", "1,5 years", "P1.5Y"), ("age_in_days", "8", "P8D")],
)
def test_ages_as_people_type_them(column, cell, age):
    assert subject_fields({column: cell})["age"] == age


@pytest.mark.parametrize("cells", [{"age": "12"}, {"sex": "1"}])
def test_an_age_without_its_unit_or_a_coded_sex_is_not_guessed(cells):
    with pytest.raises(UserError, match="the metadata gives"):
        subject_fields(cells)


def test_a_read_only_study_can_be_exported(study, tmp_path, monkeypatch):
    def refuse(lock):  # Permissions do not bind the root user, as whom tests may run.
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr("filelock.FileLock._acquire", refuse)
    assert len(export(study, out=tmp_path / "out").files) == 2 and load_poses(study, "a.mp4").position.size
