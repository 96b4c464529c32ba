import unicodedata
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline import UserError
from pose_pipeline.formats.poses import Glance
from pose_pipeline.study.cache.signatures import Signature
from pose_pipeline.study.fates import notes
from pose_pipeline.study.recordings.keys import clip_key
from pose_pipeline.study.study import Study
from pose_pipeline_tests.studies import configure

POSES = "frame,keypoint,x,y\n0,nose,1,2\n"


def study_with(folder, *paths):
    for path in paths:
        file = folder / "recordings" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("not poses" if "notes" in path else f"{POSES}0,{zlib.crc32(path.encode())},3,4\n")
    return Study(folder)


def pose_files(study):
    return {clip.path: [file.name for file in clip.pose_files] for clip in study.clips.values()}


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1).map(lambda name: f"a{name}.mp4"), unique=True))
def test_keys_are_safe_and_distinct(paths):
    keys = [clip_key(path) for path in paths]
    assert len(set(keys)) == len(paths)
    assert all(len(key.encode()) < 200 and key[0] != "-" for key in keys)
    assert all(letter == "-" or unicodedata.category(letter)[0] in "LMN" for key in keys for letter in key)


def test_a_key_reads_like_its_path_and_never_changes():
    assert clip_key("Día 1/Mouse [3].mp4").startswith("dia-1-mouse-3-")
    assert clip_key("Опыт 2/対照群マウス.mp4").startswith("опыт-2-対照群マウス-")
    assert clip_key("fly_clip.mp4") == "fly-clip-12d4d6661c"
    assert len({clip_key(path) for path in ("a.mp4", "A.mp4", "a.avi", "a .mp4", "鼠.mp4", "蝇.mp4")}) == 6


@pytest.mark.parametrize(
    "name",
    ["a.csv", "a.mp4.predictions.csv", "aDLC_resnet50_xshuffle1_100.csv", "a_superanimal_mouse.csv", "A.CSV"],
)
def test_a_pose_file_goes_with_the_video_it_is_named_after(tmp_path, name):
    assert pose_files(study_with(tmp_path, "a.mp4", "b.mp4", name)) == {"a.mp4": [name], "b.mp4": []}


@pytest.mark.parametrize(
    "name", ["mouse10.csv", "mouse1_2.csv", "mouse1 (2).csv", "mouse1.5mg.csv", "mouse1_bDLC_resnet50.csv"]
)
def test_another_videos_file_is_not_taken_even_without_that_video(tmp_path, name):
    study = study_with(tmp_path, "mouse1.mp4", name)
    assert pose_files(study) == {"mouse1.mp4": []}
    assert any(name in note and "belongs to no video" in note for note in notes(study))


def test_the_longest_name_and_then_the_same_case_wins(tmp_path):
    study = study_with(tmp_path, "m.mp4", "m_top.mp4", "M.mp4", "m.csv", "m_top.csv", "M.csv")
    assert pose_files(study) == {"M.mp4": ["M.csv"], "m.mp4": ["m.csv"], "m_top.mp4": ["m_top.csv"]}


def test_copies_labels_overlays_and_notes_are_not_predictions(tmp_path):
    net = "aDLC_resnet50_shuffle"
    others = "a.labels.csv", "a.corrections.csv", "a_notes.csv", f"{net}1_labeled.mp4", "._a.mp4"
    study = study_with(tmp_path, "a.mp4", f"{net}1.csv", f"{net}1_filtered.csv", f"{net}2.csv", *others)
    assert pose_files(study) == {"a.mp4": [f"{net}1.csv", f"{net}2.csv"]}
    (clip,) = study.clips.values()
    assert [file.name for file in clip.companions.labels + clip.companions.corrections] == list(others[:2])

    configure(tmp_path, detector={"files": "*shuffle2*"})
    assert pose_files(Study(tmp_path)) == {"a.mp4": [f"{net}2.csv"]}


def test_folders_of_images_and_linked_folders_are_found_once(tmp_path):
    study_with(tmp_path, "day/run/1.png", "day/run/2.png", "day/run.csv", "day/deep/er/b.AVI")
    (tmp_path / "recordings" / "day" / "loop").symlink_to(tmp_path / "recordings")
    assert pose_files(Study(tmp_path)) == {"day/deep/er/b.AVI": [], "day/run": ["run.csv"]}


def test_pose_files_without_their_video_are_a_clip_once_they_have_a_rate(tmp_path):
    assert not study_with(tmp_path, "gone.net1.csv", "gone.net2.csv").clips
    (tmp_path / "metadata.csv").write_text("path,fps\ngone.mp4,30\n")
    assert pose_files(Study(tmp_path)) == {"gone.net1.csv": ["gone.net1.csv", "gone.net2.csv"]}


def test_a_clip_is_found_however_it_is_typed(study):
    opened = Study(study)
    for name in ("b", "B.mp4", "./recordings/day 2/b.mp4", f"{study}/recordings/day 2", "day 2\\b.mp4"):
        assert opened.keys_of(name) == [clip_key("day 2/b.mp4")]
    assert len(opened.keys_of("recordings/")) == 2
    (study / "recordings" / "day 2" / "b.avi").touch()
    with pytest.raises(UserError, match=r"could be day 2/b\.avi or day 2/b\.mp4"):
        Study(study).keys_of("b")


def test_other_code_looks_again_at_a_file_that_was_no_pose_file(study, monkeypatch):
    def pose_files():
        opened = Study(study)
        found = [file.name for file in opened.clip(clip_key("a.mp4")).pose_files]
        opened.memos.save()
        return found

    (study / "recordings" / "a.other.tiny").write_text("a format to come")
    monkeypatch.setattr(Signature, "is_recent", False)
    assert pose_files() == ["a.csv"]
    monkeypatch.setattr("pose_pipeline.formats.poses.glance", lambda path: Glance("new"))
    assert pose_files() == ["a.csv"]
    monkeypatch.setattr("pose_pipeline.study.cache.memo.CODE", "newer")
    assert pose_files() == ["a.csv", "a.other.tiny"]
