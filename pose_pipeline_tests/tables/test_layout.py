"""Landmarks, several animals and objects, in a table that was written as if it held one body."""

import numpy as np
import pytest
from pytest import approx

from pose_pipeline import UserError
from pose_pipeline.algorithms.layout.landmarks import find_landmarks
from pose_pipeline.algorithms.layout.subjects import find_subjects
from pose_pipeline.formats.poses import is_pose_file, read_poses
from pose_pipeline.study.settings.skeleton import SkeletonSettings
from pose_pipeline.tables.ingest.layout import Layout
from pose_pipeline_tests.lab_files import (
    NAMES,
    distances,
    jittered,
    length_of,
    recording,
    walk,
    write_deeplabcut,
    write_table,
)
from pose_pipeline_tests.studies import configure, rows, update

CORNERS = np.array([(10.0, 10), (630, 10), (630, 470), (10, 470)]) + np.zeros((300, 1, 1))
ANONYMOUS = [f"bodypart{number}" for number in range(9)]


def tracked(study, parts, names, **settings):
    write_deeplabcut(recording(study, "a.csv"), jittered(np.concatenate(parts, axis=1)), names)
    configure(study, video={"fps": 30}, **settings)
    update(study)
    return distances(study)


@pytest.mark.parametrize("names", [[*NAMES, "tl", "tr", "br", "bl"], [*NAMES, "nose_poke", "b", "c", "d"], ANONYMOUS])
def test_an_arenas_corners_are_landmarks(tmp_path, names):
    assert tracked(tmp_path, [walk(0), CORNERS], names) == {"track_0": approx(length_of(walk(0)), rel=0.02)}
    found = rows(tmp_path, "SELECT keypoint, round(avg(x)), count(*) FROM landmarks GROUP BY ALL")
    assert set(found) == {(name, x, 300) for name, x in zip(names[5:], (10, 630, 630, 10), strict=True)}


def test_corners_are_landmarks_while_the_animal_sleeps():
    points = jittered(np.concatenate([walk(0)[:1].repeat(300, axis=0), CORNERS], axis=1))
    assert find_landmarks(points, [*NAMES, *"abcd"]).tolist() == [False] * 5 + [True] * 4


@pytest.mark.parametrize("names", [["nose", "eye", "ear", "wrist", "digit"], ANONYMOUS[:5]])
@pytest.mark.parametrize("moving", [1, 2])
def test_a_head_fixed_animal_has_no_landmarks_and_is_one_subject(names, moving):
    points = np.array([(100.0, 100), (120, 90), (140, 85), (130, 150), (140, 160)]) + np.zeros((300, 1, 1))
    points[:, -moving:] += 25 * np.sin(np.arange(300)[:, None, None] / 9 + np.arange(2 * moving).reshape(moving, 2))
    assert not find_landmarks(jittered(points), names).any() and not find_subjects(jittered(points), names)


@pytest.mark.parametrize(
    ("spelling", "labels"), [("{1}_{0}", "12"), ("{0}_{1}", ("black", "white")), ("{0}.{1}", ("m_a", "m_b"))]
)
def test_two_animals_in_one_table_get_a_track_each(tmp_path, spelling, labels):
    names = [spelling.format(label, name) for label in labels for name in NAMES]
    found = tracked(tmp_path, [walk(1), walk(2), CORNERS], [*names, *"abcd"])
    assert found == approx({labels[0]: length_of(walk(1)), labels[1]: length_of(walk(2))}, rel=0.02)
    assert {name for (name,) in rows(tmp_path, "SELECT DISTINCT keypoint FROM poses")} == set(NAMES)


@pytest.mark.parametrize(
    ("own", "other", "track"),
    [
        ("{}", ["pup_nose", "pup_tail_base"], "pup"),
        ("res_{}", ["int_snout", "int_body"], "int"),
        ("{}", ["headPrey"], "prey"),
    ],
)
def test_a_second_animal_with_other_parts_gets_its_own_track(tmp_path, own, other, track):
    second = walk(2)[:, : len(other)]
    found = tracked(tmp_path, [walk(1), second], [*map(own.format, NAMES), *other])
    assert found == approx({"animal": length_of(walk(1)), track: length_of(second)}, rel=0.03)


def test_a_toys_head_is_a_landmark_and_a_lumbar_spine_is_part_of_the_body(tmp_path):
    body = np.concatenate([walk(1), walk(1)[:, -2:].mean(axis=1, keepdims=True)], axis=1)
    found = tracked(tmp_path, [body, CORNERS[:, :2]], [*NAMES, "lumbar_spine", "toy_head", "water_mouth"])
    assert found == {"track_0": approx(length_of(body), rel=0.02)}
    assert set(rows(tmp_path, "SELECT keypoint FROM landmarks")) == {("toy_head",), ("water_mouth",)}


def test_one_body_in_a_mirror_stays_one_subject():
    names = [f"{name}_{view}" for view in ("top", "bot") for name in NAMES]
    assert not find_subjects(jittered(np.concatenate([walk(1), np.add(walk(1), (0, 200))], axis=1)), names)


@pytest.mark.parametrize("count", [None, 1])
def test_a_ball_has_its_own_track_and_is_in_no_group(tmp_path, count):
    (tmp_path / "metadata.csv").write_text("path,genotype\na,wt\n")
    ball = walk(3)[:, :1]
    ball[100:130] = walk(1)[100:130, :1] + 3  # It is pushed by the nose for a while.
    found = tracked(tmp_path, [walk(1) + 900, ball + 900], [*NAMES, "ball"], tracking={"count": count})
    assert found.keys() == {"animal", "ball"} and found["animal"] == approx(length_of(walk(1)), rel=0.02)
    assert rows(tmp_path, "SELECT DISTINCT track FROM poses WHERE keypoint = 'ball'") == [("ball",)]
    assert rows(tmp_path, "SELECT DISTINCT tracks FROM group_summary WHERE factor = 'genotype'") == [(1,)]
    assert rows(tmp_path, "FROM checks WHERE NOT passed") == []


@pytest.mark.parametrize("apart_px", [0, 900], ids=["one tank", "separate wells"])
def test_a_centroid_trackers_columns_are_animals(tmp_path, apart_px):
    paths = [walk(seed)[:, :1] + (seed * apart_px, 0) for seed in range(3)]
    body = np.column_stack([np.arange(300) / 30, jittered(np.hstack(paths)).reshape(300, -1)])
    write_table(recording(tmp_path, "fish.csv"), [["time", "x1", "y1", "x2", "y2", "x3", "y3"]], body)
    configure(tmp_path, video={"fps": 30})
    update(tmp_path)
    assert distances(tmp_path) == approx({str(n): length_of(path) for n, path in enumerate(paths, 1)}, rel=0.03)


def test_numbered_points_of_one_body_stay_together():
    assert not find_subjects(jittered(walk(0)), list("12345"))


def test_pose_yaml_can_say_otherwise(tmp_path):
    parts, names = [walk(1), walk(2), CORNERS], [*(f"{n}_{a}" for a in "12" for n in NAMES), "c1", "c2", "c3", "c4"]
    assert list(tracked(tmp_path, parts, names, skeleton={"landmarks": [], "subjects": {}})) == ["track_0"]
    assert rows(tmp_path, "SELECT count(DISTINCT keypoint) FROM poses") == [(14,)]
    stated = {"landmarks": ["c?"], "subjects": {"resident": ["*_1"], "intruder": ["*_2"]}, "edges": [NAMES[:2]]}
    assert tracked(tmp_path, parts, names, skeleton=stated)["intruder"] == approx(length_of(walk(2)), rel=0.02)
    with pytest.raises(UserError, match=r"skeleton\.landmarks names 'corner'"):
        tracked(tmp_path, parts, names, skeleton={"landmarks": ["corner"]})


@pytest.mark.slow
def test_the_plus_maze_gives_what_it_gives_without_the_mazes_columns(data, tmp_path):
    (file,) = (data / "animals" / "mouse-plus-maze").glob("*.csv")
    cells = [line.split(",") for line in file.read_text().splitlines()]
    first = cells[1].index("nose")
    write_table(recording(tmp_path, "whole.csv"), [], cells)
    write_table(recording(tmp_path, "mouse.csv"), [], ([row[0], *row[first:]] for row in cells))
    configure(tmp_path, video={"fps": 25})
    update(tmp_path)
    found = distances(tmp_path, "path")
    assert found["whole.csv"] == approx(found["mouse.csv"], rel=0.001)
    repairs = "SELECT frame, keypoint FROM poses JOIN clips USING (clip) WHERE origin = 'repaired' AND path = '{}.csv'"
    assert set(rows(tmp_path, repairs.format("whole"))) == set(rows(tmp_path, repairs.format("mouse"))) != set()


@pytest.mark.slow
def test_of_all_the_real_files_only_the_mazes_are_taken_apart(data):
    files = [file for suffix in ("slp", "h5", "csv", "gz") for file in data.rglob(f"*.{suffix}") if is_pose_file(file)]
    taken_apart = {}
    for file in (file for file in files if file.parent.name not in ("models", "human", "jhmdb")):
        layout = Layout.of(read_poses(file), SkeletonSettings())
        if layout.landmarks or layout.subjects:
            taken_apart[file.name[:6]] = len(layout.landmarks), len(layout.subjects)
    assert len(files) > 200 and taken_apart == {"EPM_15": (12, 0), "12_01_": (5, 0), "8_01_A": (5, 0)}
