"""The tracking stages, through a study's files and SQL."""

import shutil

import numpy as np
import pytest

from pose_pipeline.algorithms.flow import optical_flow
from pose_pipeline.algorithms.tracking import track_poses
from pose_pipeline.core.errors import UserError
from pose_pipeline.engine.update import update_clip
from pose_pipeline.formats.poses import read_poses
from pose_pipeline.formats.video import read_frames
from pose_pipeline.study.study import Study
from pose_pipeline.tables.stages import STAGES
from pose_pipeline_tests.studies import add_clip, configure, contents, rows, update

SHAPE = {"nose": (30, 0), "earL": (15, -10), "earR": (15, 10), "tail": (-30, 0)}


def write_poses(study, places, name="a.csv", **settings):
    """A clip without video, from (frame, track, x, y) rows."""
    (study / "recordings").mkdir(exist_ok=True)
    lines = (f"{t},{who},{point},{x + dx},{y + dy}" for t, who, x, y in places for point, (dx, dy) in SHAPE.items())
    (study / "recordings" / name).write_text("\n".join(["frame,track,keypoint,x,y", *lines]))
    configure(study, video={"fps": 10}, **settings)


def two_lanes(frames=range(40)):
    return [(t, who, 100 + t, y) for t in frames for who, y in (("male", 100), ("female", 300))]


def lanes_of_tracks(study):
    columns = "track, round(y), min(frame), max(frame)"
    return rows(study, f"SELECT {columns} FROM poses WHERE keypoint = 'nose' GROUP BY ALL ORDER BY 3, 2")


def tables(computed):
    return {table for _, table in computed}


def test_the_stages_give_what_the_arrays_do(tmp_path):
    add_clip(tmp_path, "a.mp4", frames=60)
    update(tmp_path, "poses")
    video, given = tmp_path / "recordings" / "a.mp4", read_poses(tmp_path / "recordings" / "a.csv")
    flow = optical_flow(frame.grey() for frame in read_frames(video))
    poses = track_poses(
        given.candidates, given.skeleton, flow, images=(frame.rgb() for frame in read_frames(video))
    ).poses
    stored = np.array(rows(tmp_path, "SELECT x, y FROM poses"))
    assert stored == pytest.approx(poses.points[np.isfinite(poses.points[..., 0])], abs=1e-3)


def test_every_limb_can_be_traced_to_its_detection(study):
    [(limbs, traced, own, exact)] = rows(
        study,
        """SELECT count(*), count(d.x), count_if(l.source = 'detector'),
            count_if(l.source = 'detector' AND d.x = child_x)
        FROM limb_sequences l LEFT JOIN detections d
        ON (d.clip, d.frame, d.candidate, d.keypoint) = (l.clip, source_frame, l.candidate, child)
        WHERE l.source NOT IN ('centroid', 'mirrored')""",
    )
    assert limbs == traced > own == exact > 0


@pytest.mark.slow
def test_a_long_clip_keeps_its_names_and_frames_across_windows(tmp_path):
    write_poses(tmp_path, two_lanes(range(2200)))
    update(tmp_path)
    assert lanes_of_tracks(tmp_path) == [("male", 100, 0, 2199), ("female", 300, 0, 2199)]
    assert rows(tmp_path, "SELECT count(*), count(DISTINCT (frame, track, keypoint)) FROM poses") == [(17600, 17600)]
    assert rows(tmp_path, "FROM doubtful_moments") == []


@pytest.mark.slow
def test_windows_side_by_side_give_what_one_thread_does(tmp_path):
    add_clip(tmp_path, "a.mp4", frames=1100, size=(200, 160))
    update(tmp_path)
    alone, study = contents(tmp_path), Study(tmp_path)
    shutil.rmtree(tmp_path / "lake")
    assert not any(outcome.error for outcome in update_clip(STAGES, study, *study.clips, threads=3))
    assert contents(tmp_path) == alone


def test_a_files_swap_is_undone_and_listed_as_is_an_absence(tmp_path):
    other = {"male": "female", "female": "male"}
    places = [(t, other[who] if 10 <= t < 14 else who, x, y) for t, who, x, y in two_lanes(range(80))]
    write_poses(tmp_path, [place for place in places if not (40 <= place[0] < 60 and place[3] == 300)])
    update(tmp_path)
    assert lanes_of_tracks(tmp_path) == [("male", 100, 0, 79), ("female", 300, 0, 79)]
    assert rows(tmp_path, "SELECT frames, tracks, reason FROM doubtful_moments ORDER BY ALL") == [
        ([10, 14], ["female"], "renamed"),
        ([10, 14], ["male"], "renamed"),
        ([39, 60], ["female"], "reappeared"),
    ]


def test_two_that_vanish_at_one_place_and_part_again_are_a_doubtful_contact(tmp_path):
    apart = {t: 5 * abs(t - 30) - 20 for t in range(60) if abs(t - 30) > 6}
    places = [
        (t, "", 300 + side * d * (t < 30), 300 + side * d * (t > 30)) for t, d in apart.items() for side in (1, -1)
    ]
    lines = (f"{t},{row % 2},p,{x},{y}" for row, (t, _, x, y) in enumerate(places))
    write_poses(tmp_path, [])
    (tmp_path / "recordings" / "a.csv").write_text("\n".join(["frame,instance,keypoint,x,y", *lines]))
    update(tmp_path)
    [(frame, tracks)] = rows(tmp_path, "SELECT start_frame, tracks FROM doubtful_moments WHERE reason = 'contact'")
    assert (frame, tracks) == (37, ["track_0", "track_1"])


def test_a_correction_renames_from_its_frame_and_recomputes_only_what_follows(tmp_path):
    write_poses(tmp_path, two_lanes())
    update(tmp_path)
    (tmp_path / "recordings" / "a.corrections.csv").write_text("frame,x,y,track\n25,130,290,male\n")
    redone = tables(update(tmp_path))
    assert {"trajectories", "poses", "track_metrics"} <= redone and not redone & {"frames", "flow_fields", "detections"}
    assert lanes_of_tracks(tmp_path) == [
        ("male", 100, 0, 24),
        ("female", 300, 0, 24),
        ("female", 100, 25, 39),
        ("male", 300, 25, 39),
    ]
    assert rows(tmp_path, "SELECT DISTINCT origin FROM poses") == [("detected",)]


@pytest.mark.parametrize("line, cause", [("900,1,1,male", "nobody is tracked"), ("3,1,1,", "track"), ("3,,1,a", "x")])
def test_a_bad_correction_is_named_by_its_line(tmp_path, line, cause):
    write_poses(tmp_path, two_lanes())
    (tmp_path / "recordings" / "a.corrections.csv").write_text(f"frame,x,y,track\n{line}\n")
    with pytest.raises(UserError, match=rf"a\.corrections\.csv.*line 2.*{cause}"):
        update(tmp_path)


def test_the_count_holds_and_a_recordings_own_goes_first(tmp_path):
    write_poses(tmp_path, two_lanes(), tracking={"count": 1})
    write_poses(tmp_path, two_lanes(range(30)), "b.csv", tracking={"count": 1})
    (tmp_path / "metadata.csv").write_text("path,count\nb.csv,2\n")
    update(tmp_path)
    assert rows(tmp_path, "SELECT count(DISTINCT track) FROM poses GROUP BY clip ORDER BY clip") == [(1,), (2,)]


def test_only_the_analysed_frames_and_the_arena_are_tracked(tmp_path):
    write_poses(tmp_path, two_lanes(), arena={"rectangle": [0, 0, 500, 200]})
    (tmp_path / "metadata.csv").write_text("path,start_s,end_s\na.csv,1,3\n")
    update(tmp_path)
    assert lanes_of_tracks(tmp_path) == [("male", 100, 10, 29)]


def test_an_empty_arena_gives_empty_tables(tmp_path):
    write_poses(tmp_path, two_lanes(), arena={"circle": [900, 900, 5]})
    assert "doubtful_moments" in tables(update(tmp_path))
    assert rows(tmp_path, "SELECT count(*) FROM poses") == [(0,)]


@pytest.mark.parametrize(
    "setting, first",
    [
        ({"merging": "box_nms"}, "trajectories"),
        ({"mixing": {"motion": 2}}, "limb_sequences"),
        ({"smoothing": 0}, "poses"),
    ],
)
def test_a_setting_redoes_its_own_stage_and_none_before(study, setting, first):
    order = ["flow_fields", "detections", "trajectories", "limb_sequences", "poses"]
    configure(study, tracking=setting)
    assert tables(update(study)) & set(order) == set(order[order.index(first) :])


@pytest.mark.parametrize(
    "settings, idle",
    [
        ({"merging": "box_nms", "radius_px": 9}, "radius_px"),
        ({"window": 1, "time_weight": 2}, "time_weight"),
        ({"limbs": "whole_pose", "mixing": {"attachment": 1}}, "mixing.attachment"),
    ],
)
def test_a_setting_without_effect_is_refused(tmp_path, settings, idle):
    write_poses(tmp_path, two_lanes(), tracking=settings)
    with pytest.raises(UserError, match=f"`{idle}` has no effect"):
        update(tmp_path)


def test_a_correction_outside_the_picture_is_refused(study):
    (study / "recordings" / "a.corrections.csv").write_text("frame,x,y,track\n3,5000,50,male\n")
    with pytest.raises(UserError, match=r"line 2: .* outside the 320×240 picture"):
        update(study)


def test_a_faint_body_at_rest_fails_with_the_setting_that_tracks_it(tmp_path):
    write_poses(tmp_path, [])
    lines = (f"{t},{point},{100 + dx},{100 + dy},0.05" for t in range(40) for point, (dx, dy) in SHAPE.items())
    (tmp_path / "recordings" / "a.csv").write_text("\n".join(["frame,keypoint,x,y,confidence", *lines]))
    with pytest.raises(UserError, match=r"confidence is below 0.07.*tracking\.min_confidence"):
        update(tmp_path, "poses")
    configure(tmp_path, video={"fps": 10}, tracking={"min_confidence": 0.01})
    update(tmp_path, "poses")
    assert lanes_of_tracks(tmp_path) == [("track_0", 100, 0, 39)]
