from dataclasses import replace

import numpy as np
import pytest

from pose_pipeline.algorithms.clip.tracks import Trajectories
from pose_pipeline.algorithms.identity.naming import Correction, name_subjects
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError

FRAME, TRACK = np.arange(10).repeat(2), np.tile([0, 1], 10)
PAIR = replace(
    Trajectories.of(Candidates.of(100.0 * TRACK[:, None, None] + np.zeros((2, 2)), frame=FRAME)), track=TRACK
)


def names(rows=PAIR, **options):
    naming = name_subjects([rows[:8], rows[8:]], **options)
    return np.array(naming.names)[naming.of(TRACK, FRAME)].reshape(10, 2).T.tolist()


def test_a_files_name_goes_to_the_subject_that_bore_it_longest_and_no_other_takes_it():
    identity = np.where(TRACK == 1, 0, np.where(FRAME < 2, 0, -1))
    assert names(replace(PAIR, identity=identity), file_names=["track_0"]) == [["track_1"] * 10, ["track_0"] * 10]


def test_naming_one_subject_as_the_other_swaps_them_from_then_on():
    first, second = names(corrections=[Correction(6, 95, 102, "track_0")], count=2)
    assert (first, second) == (["track_0"] * 6 + ["track_1"] * 4, ["track_1"] * 6 + ["track_0"] * 4)


def test_a_new_name_holds_from_then_on_or_all_along_if_the_count_needs_that():
    corrections = [Correction(6, 0, 0, "male")]
    assert names(corrections=corrections)[0] == ["track_0"] * 6 + ["male"] * 4
    assert names(corrections=corrections, count=2)[0] == ["male"] * 10


def test_corrections_apply_in_order_of_frame():
    corrections = [Correction(5, 0, 0, "b"), Correction(0, 0, 0, "a"), Correction(0, 100, 100, "b")]
    assert names(corrections=corrections) == [["a"] * 5 + ["b"] * 5, ["b"] * 5 + ["a"] * 5]


def test_corrections_that_cannot_hold_are_refused():
    with pytest.raises(UserError, match=r"line 2: nobody is tracked in or near frame 40"):
        names(corrections=[Correction(40, 0, 0, "a", "line 2")], reach=5)
    with pytest.raises(UserError, match="'b' would be one name more than the count of 2"):
        names(corrections=[Correction(0, 0, 0, "a"), Correction(5, 0, 0, "b")], count=2)
