import numpy as np
import pytest

from pose_pipeline.algorithms.accuracy.detection import detection_scores, match_nearest
from pose_pipeline.algorithms.accuracy.keypoints import (
    either_way_round,
    ellipse_error,
    failure_rate,
    inter_ocular_error,
    localisation_accuracy,
    pck,
)
from pose_pipeline.algorithms.accuracy.pairs import from_dense, on_labelled_frames
from pose_pipeline.algorithms.accuracy.tracks import track_errors
from pose_pipeline.core.candidates import Candidates

BOX = np.array([[0.0, 0.0], [30.0, 30.0]])
RIGHT = np.array([1.0, 0.0])
NOWHERE = [np.nan, np.nan]


def test_a_label_is_detected_once_and_by_more_than_half():
    truth = Candidates.of([BOX, BOX, BOX], frame=[0, 1, 2])
    exactly_half = BOX + 10 * RIGHT
    predicted = Candidates.of(
        [BOX + 9 * RIGHT, BOX, exactly_half, BOX, BOX], frame=[0, 0, 1, 2, 3], score=[0.9, 0.8, 0.7, 0.6, 1]
    )

    scores = detection_scores(on_labelled_frames(predicted, truth), truth)

    assert scores.partner.tolist() == [0, -1, 3]
    assert (scores.precision, scores.recall, scores.f1) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert scores.curve.precision == pytest.approx([1, 1 / 2, 1 / 3, 2 / 4])
    assert scores.curve.recall == pytest.approx([1 / 3, 1 / 3, 1 / 3, 2 / 3])
    assert scores.curve.average_precision == pytest.approx(1 / 3 + 1 / 6)
    assert scores.curve.precision_at(0.5) == 0.5


def test_points_along_a_line_need_a_widened_box():
    line = np.array([[0.0, 0.0], [80.0, 0.0]])
    predicted, truth = Candidates.of([line + 2]), Candidates.of([line])
    assert detection_scores(predicted, truth).recall == 0
    assert detection_scores(predicted, truth, least_aspect=0.25).recall == 1


def test_an_unlabelled_keypoint_does_not_count_against_a_detection():
    scores = detection_scores(Candidates.of([[*BOX, [200, 200]]]), Candidates.of([[*BOX, NOWHERE]]))
    assert scores.f1 == 1


def test_nothing_predicted():
    scores = detection_scores(Candidates.empty(2), Candidates.of([BOX]))
    assert (scores.f1, scores.curve.average_precision) == (0, 0)


def test_nearest_matching_has_the_least_total_distance():
    truth = Candidates.of([BOX, BOX + 10 * RIGHT, BOX + 900, BOX], frame=[0, 0, 0, 1])
    predicted = Candidates.of([BOX + 6 * RIGHT, BOX + 100 * RIGHT + [0, 50]])
    assert match_nearest(predicted, truth).tolist() == [0, 1, -1, -1]


def test_missing_points_are_wrong_and_unlabelled_ones_do_not_count():
    truth = np.array([[[0, 0], [0, 100], [50, 50], NOWHERE]])
    predicted = np.array([[[10, 0], [20, 100], NOWHERE, [0, 0]]])
    assert pck(predicted, truth, 0.1) == pytest.approx(1 / 3)
    assert localisation_accuracy(predicted, truth, [5, 20]) == pytest.approx([0, 2 / 3])


def test_sides_are_swapped_only_where_that_is_nearer():
    truth = np.array([BOX, BOX])
    assert (either_way_round(np.array([BOX[::-1], BOX]), truth, (1, 0)) == truth).all()


def test_inter_ocular_error_is_in_units_of_the_distance_between_eye_centres():
    face = np.array([[0.0, 0], [10, 0], [50, 0], [60, 0]])
    errors = inter_ocular_error(
        np.array([face + 2 * RIGHT, face + 6 * RIGHT]), np.array([face, face]), [[0, 1], [2, 3]]
    )
    assert errors == pytest.approx([0.04, 0.12])
    assert failure_rate(np.append(errors, np.nan), 0.1) == 0.5


def test_ellipse_error_is_one_at_one_spread_and_wraps_the_angle():
    truth = np.array([[10, 10, np.radians(179), 5, -1]])
    predicted = np.array([[12, 7, np.radians(-177), 5.5, -1.25]])
    assert ellipse_error(predicted, truth, (2, 3, 4, 0.5, 0.25)) == pytest.approx([1])


def test_tracks_are_matched_once_for_the_whole_clip():
    truth = np.zeros((10, 2, 1, 2))
    truth[:, 1] = 100 * RIGHT
    tracks = truth[:, ::-1] + 3 * RIGHT
    tracks[8:] = tracks[8:, ::-1].copy()
    tracks[0, 0] = np.nan

    errors = track_errors(from_dense(tracks), from_dense(truth))

    assert errors.wrong == pytest.approx(5 / 20)
    assert errors.mean_px == pytest.approx((15 * 3 + 2 * 103 + 2 * 97) / 19)
    assert errors.velocity_px == pytest.approx(200 / 17)
