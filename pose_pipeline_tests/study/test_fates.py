"""Every file in a lab's folder ends up with its own recording, or is reported."""

import json
import shutil
import zlib

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline import UserError, status
from pose_pipeline.study.fates import fates, notes
from pose_pipeline.study.study import Study
from pose_pipeline_tests.lab_files import SCORER, recording
from pose_pipeline_tests.studies import command, configure, rows, update

SUPERANIMAL = "{}_superanimal_topviewmouse_"
SCHEMES = {
    "DeepLabCut": (f"{{}}{SCORER}.csv", [f"{{}}{SCORER}_filtered.csv", f"{{}}{SCORER}_p60_labeled.mp4"]),
    "DeepLabCut 3": ("{}DLC_Resnet50_mazeJan1shuffle1_snapshot_200_el.csv", []),
    "DeeperCut": ("{}DeepCut_resnet50_epmMay17shuffle1_1030000.csv.gz", []),
    "SuperAnimal": (
        SUPERANIMAL + "snapshot-hrnet_w32-004_snapshot-fasterrcnn_resnet50_fpn_v2-004.csv",
        [SUPERANIMAL + "hrnet_w32_fasterrcnn.csv", SUPERANIMAL + "hrnet_w32_fasterrcnn_labeled_before_adapt.mp4"],
    ),
    "SLEAP export": ("labels.v001.007_{}.analysis.h5", []),
    "SLEAP predictions": ("{}.mp4.predictions.analysis.h5", []),
    "named inside": ("result {number}.h5", []),
    "Lightning Pose": ("{}.train_frames=75.rng=0.csv", []),
    "a folder of its own": (f"results/{{}}{SCORER}.csv", []),
    "Pose2Sim": ("../pose/{}_json", ["../pose/{}_pose.mp4"]),
    "idtracker": ("{}_trajectories.csv", []),
    "an export of ours": ("{}.poses.csv", []),
}
STEMS = ["m1", "m10", "m1_2", "m1 (2)", "m1_day2", "m1.5mg", "rat1", "rat1.drug", "rat1.saline", "M1-top", "Maus ä"]


def write(path, video=None):
    """A file of the kind that its name suggests, and unlike any other."""
    mark = zlib.crc32(path.name.encode()) % 9999 + 1
    if path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file["tracks"], file["node_names"] = np.full((1, 2, 1, 3), float(mark)), [b"nose"]
            file["video_path"] = f"D:\\videos\\{video}"
    elif path.name.endswith("_json"):
        path.mkdir()
        (path / "a_000000.json").write_text(json.dumps({"people": [{"pose_keypoints_2d": [mark, 2, 1] * 26}]}))
    else:
        text = f"frame,keypoint,x,y\n0,nose,{mark},2\n".encode()
        path.write_bytes(zlib.compress(text, wbits=31) if path.suffix == ".gz" else text)


def make(study, *names):
    for name in names:
        write(recording(study, name))


def owners(study):
    return {clip.path: [file.name for file in clip.pose_files] for clip in Study(study).clips.values()}


@given(st.dictionaries(st.sampled_from(STEMS), st.tuples(st.sampled_from(list(SCHEMES)), st.booleans()), min_size=1))
def test_every_file_has_its_own_recording_or_is_reported(tmp_path_factory, recordings):
    study, written, expected = tmp_path_factory.mktemp("study"), set(), {}
    configure(study, video={"fps": 30})
    for number, (stem, (scheme, has_video)) in enumerate(recordings.items()):
        main, others = SCHEMES[scheme]
        names = [name.format(stem, number=number) for name in (main, *others, *["{}.mp4"] * has_video)]
        paths = [f"videos/{name}".replace("videos/../", "") for name in names]
        for path in paths:
            write(recording(study, path), f"{stem}.mp4")
        written.update(paths)
        expected[paths[0]] = paths[-1] if has_video else None, stem
    found = {fate.path: fate for fate in fates(Study(study))}
    assert found.keys() == written and all(bool(fate.reason) == (fate.role == "not used") for fate in found.values())
    for path, (video, stem) in expected.items():
        fate = found[path]
        if video:
            assert (fate.role, fate.recording) == ("poses", video)
        elif fate.role != "poses":
            assert fate.looks_meant
        elif fate.recording.endswith(".mp4"):  # Only the pixels can tell, if a dot follows the name of another video.
            assert "." in stem and stem.startswith(fate.recording.removeprefix("videos/")[:-4])
        else:
            assert fate.recording == path
    assert sum(fate.role == "video" for fate in found.values()) == sum(video for _, video in recordings.values())


def test_results_that_begin_alike_are_never_merged(tmp_path):
    names = [f"rat1.drug{SCORER}.csv", f"rat1.saline{SCORER}.csv", "m.a.csv", "m.b.csv"]
    make(tmp_path, *names, "labels.v001.000_mouse1.analysis.h5", "labels.v001.001_mouse2.analysis.h5")
    configure(tmp_path, video={"fps": 30})
    assert [len(files) for files in owners(tmp_path).values()] == [1] * 6
    (tmp_path / "metadata.csv").write_text("path,fps\nmouse2.mp4,10\nrat1.drug,20\n")
    rates = {clip.path[:17]: clip.metadata.fps for clip in Study(tmp_path).clips.values() if clip.metadata.fps}
    assert rates == {"labels.v001.001_m": 10, "rat1.drugDLC_resn": 20}


def test_a_name_that_only_starts_alike_is_reported_and_the_user_decides(tmp_path):
    make(tmp_path, "retest.mp4", f"retest{SCORER}.csv", "retest_day2.csv", "alone.mp4", "alone_by_jo.csv")
    configure(tmp_path, video={"fps": 30})
    assert owners(tmp_path) == {"alone.mp4": ["alone_by_jo.csv"], "retest.mp4": [f"retest{SCORER}.csv"]}
    (note,) = notes(Study(tmp_path))
    assert note.startswith("recordings/retest_day2.csv may or may not be for retest.mp4")
    (tmp_path / "metadata.csv").write_text("path,fps\nretest_day2,30\n")
    assert owners(tmp_path)["retest_day2.csv"] == ["retest_day2.csv"] and not notes(Study(tmp_path))
    (tmp_path / "metadata.csv").unlink()
    configure(tmp_path, recordings={"retest.mp4": {"detector": {"files": "*day2*"}}})
    assert owners(tmp_path)["retest.mp4"] == ["retest_day2.csv"]


@pytest.mark.parametrize("name", ["a_corrections.csv", "A.Corrections.CSV", "a-correction.csv"])
def test_corrections_are_applied_however_their_name_is_joined(study, name):
    (study / "recordings" / name).write_text("frame,x,y,track\n0,100,100,anna\n")
    update(study)
    assert rows(study, "SELECT count(*) FROM track_metrics WHERE track = 'anna'") == [(1,)]


def test_the_studys_own_files_are_found_or_named(study):
    (study / "Metadata.csv").write_text("path,px_per_mm\na.mp4,2\n")
    (study / "pose.yml").write_text("px_per_mm: 3\n")
    assert sorted(rows(study, "SELECT px_per_mm FROM scales")) == [(2,), (3,)]
    (study / "pose.yaml").touch()
    with pytest.raises(UserError, match=r"both pose\.yaml and pose\.yml"):
        status(study)
    (study / "pose.yaml").unlink()
    (study / "pose.yml").rename(study / "pose.yaml.txt")
    (study / "Metadata.csv").rename(study / "recordings" / "metadata.csv")
    assert [note.split()[0] for note in status(study).notes] == ["recordings/metadata.csv", "pose.yaml.txt"]


def test_a_table_that_is_not_read_is_named_with_the_reason(tmp_path):
    make(tmp_path, "fish.mp4", "rat.mp4", "rat.csv")
    recording(tmp_path, "fish_results.csv").write_text("time,left,top\n0,1,2\n")
    recording(tmp_path, "rat_results.csv").write_text("frame,nose_x,nose_y\n0,1,2\n")
    assert [note[11:50] for note in notes(Study(tmp_path))] == [
        "fish_results.csv is not a pose file in ",
        "rat_results.csv is not used: the tracke",
    ]


def test_a_copy_is_one_observation_unless_it_is_set_to_be_another(study):
    before = rows(study, "FROM track_metrics ORDER BY ALL")
    shutil.copytree(study / "recordings" / "day 2", study / "recordings" / "backup")
    shutil.copy(study / "recordings" / "a.mp4", study / "recordings" / "a - Copy.mp4")
    (study / "metadata.csv").write_text("path,genotype\nb.mp4,wt\n")
    assert update(study) == set() and rows(study, "FROM track_metrics ORDER BY ALL") == before
    assert notes(Study(study)) == [
        "recordings/a - Copy.mp4 is a copy of a.mp4, which is counted once",
        "recordings/backup/b.mp4 is a copy of day 2/b.mp4, which is counted once",
    ]
    configure(study, recordings={"backup": {"arena": {"rectangle": [0, 0, 160, 240]}}})
    assert "backup/b.mp4" in owners(study)


def test_the_same_video_with_other_poses_is_reported(tmp_path):
    make(tmp_path, "a.mp4", "a.csv", "b.csv")
    shutil.copy(recording(tmp_path, "a.mp4"), recording(tmp_path, "b.mp4"))
    assert notes(Study(tmp_path)) == ["b.mp4 is the same video as a.mp4, with other poses. Both are counted"]


def test_links_stop_nothing_and_rename_nothing(study):
    recordings = study / "recordings"
    (recordings / "itself").symlink_to("itself")
    (recordings / "away.mp4").symlink_to("/an/unmounted/drive.mp4")
    (recordings / "all").mkdir()
    (recordings / "all" / "2").symlink_to(recordings / "day 2")
    (recordings / "all" / "0.mp4").symlink_to(recordings / "a.mp4")
    assert update(study) == set() and list(owners(study)) == ["a.mp4", "day 2/b.mp4"]
    assert [note.split()[0][11:] for note in notes(Study(study))] == ["all/0.mp4", "away.mp4", "itself"]


@pytest.mark.slow
def test_status_lists_every_file(study):
    make(study, "notes.txt.bak", "a.labels.csv", f"a{SCORER}_labeled.mp4")
    lines = command("status", "--files", "--study", study).stdout.splitlines()[2:]
    assert [line.split("  ")[0] for line in lines] == [
        *("a.csv", "a.labels.csv", "a.mp4", f"a{SCORER}_labeled.mp4", "day 2/b.csv", "day 2/b.mp4", "notes.txt.bak")
    ]
    assert "labels" in lines[1][12:] and "a tool drew it" in lines[3]
