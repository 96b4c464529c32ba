import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.labelled import LabelledImage, LabelledSet
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.evaluation.contact_sheet import write_contact_sheet
from pose_pipeline.detectors.evaluation.held_out import error_table, measure, split

SKELETON = Skeleton(("a", "b"))


def labelled(sizes):
    groups = [str(group) for group, size in enumerate(sizes) for _ in range(size)]
    return LabelledSet(SKELETON, tuple(LabelledImage(str(n), group, None, None) for n, group in enumerate(groups)))


@given(st.lists(st.integers(1, 30), min_size=1, max_size=25), st.floats(0, 0.5))
def test_each_image_is_either_trained_on_or_held_out(sizes, share):
    training, held = split(labelled(sizes), share)
    assert sorted(int(image.name) for image in (*training.images, *held)) == list(range(sum(sizes)))
    assert training.images
    assert int(share * sum(sizes)) / 2 <= len(held) <= share * sum(sizes) * 1.5


def test_whole_recordings_are_held_out_where_there_are_enough():
    training, held = split(labelled([5] * 20), 0.1)
    assert len(held) == 10
    assert not {image.group for image in held} & {image.group for image in training.images}


def test_errors_are_of_the_matching_subject_and_misses_are_counted(tmp_path):
    class Fixed:
        def subjects(self, image):
            poses = [[(53, 54), (np.nan, np.nan)], [(10, 11), (20, 22)]]
            return Candidates.of(np.reshape(poses if image.any() else [], (-1, 2, 2)))

    truth = np.array([[(10, 10), (20, 20)], [(50, 50), (60, 60)]], float)
    images = [
        LabelledImage("мышь.png", "", truth, lambda value=value: np.full((70, 70), value, np.uint8)) for value in (9, 0)
    ]
    comparisons = measure(Fixed(), images)
    assert error_table(comparisons, "ab")[1] == [["a", 4, 2, 3, 3], ["b", 4, 3, 2, 2], ["(all)", 8, 5, 8 / 3, 2]]
    write_contact_sheet(tmp_path / "worst.png", comparisons)
    assert (tmp_path / "worst.png").read_bytes().startswith(b"\x89PNG")
