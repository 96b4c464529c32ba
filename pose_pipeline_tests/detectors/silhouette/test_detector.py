"""The detector on rendered frames, without the stages after it."""

from functools import cache

import cv2
import numpy as np
import pytest

from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.errors import UserError
from pose_pipeline.detectors.silhouette import detector as module
from pose_pipeline.detectors.silhouette.detector import SilhouetteDetector
from pose_pipeline.detectors.silhouette.samples import Samples
from testbed.silhouettes.rendered import Rig

pytestmark = pytest.mark.slow


@cache
def filmed(seed, shades=(45,), frames=200):
    rig = Rig(seed, shades=shades, frames=frames)
    return rig, list(rig.images())


def learn(images, **options):
    samples = Samples()
    for frame, image in enumerate(images):
        samples.offer(frame, image.view, len(images))
    return SilhouetteDetector(samples, "a.mp4", **options)


def detect(images, **options):
    return Candidates.concatenate([*learn(images, **options).detect_frames(image.view for image in images)])


def centres(found, frames):
    """(frames, animals, 2), by identity."""
    dense = np.full((frames, found.identity.max() + 1, 2), np.nan)
    dense[found.frame, found.identity] = found.points[:, 1]
    return dense


def test_each_body_is_offered_both_ways_round_and_the_right_way_scores_best():
    rig, images = filmed(1)
    found = detect(images)
    best, other = found[found.rank == 0], found[found.rank == 1]
    assert len(best) == len(other) == len(found) / 2 == rig.frames
    assert np.abs(best.points - rig.truth[:, 0]).max() < 5
    assert np.abs(other.points[:, 0] - rig.truth[:, 0, 2]).max() < 9
    assert np.median(other.score / best.score) < 0.1


def test_neither_threads_nor_sections_change_who_is_where(monkeypatch):
    rig, images = filmed(2, (45, 45, 45))
    whole = detect(images)
    assert np.array_equal(detect(images, threads=3).points, whole.points)
    monkeypatch.setattr(module, "SECTION_BYTES", 100_000)
    parts = [*learn(images).detect_frames(image.view for image in images)]
    assert len(parts) > 4
    assert np.abs(centres(Candidates.concatenate(parts), rig.frames) - centres(whole, rig.frames)).max() < 3


@pytest.mark.parametrize("scale", [0.4, 4.5])
def test_the_animals_size_comes_from_the_video(scale):
    rig, images = filmed(1)
    found = detect([cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for image in images[::2]])
    errors = np.abs((found.points[found.rank == 0] + 0.5) / scale - 0.5 - rig.truth[::2, 0])
    assert np.median(errors, axis=0).max() < 3


def test_an_animal_that_is_added_later_gets_its_own_identity():
    (one, first), (other, second) = filmed(1), filmed(3)
    images = [*first[:120], *map(np.minimum, first[120:], second[120:])]
    found = centres(detect(images), 200)
    assert found.shape[1] == 2
    assert np.isnan(found[:118, 1]).all()
    assert np.nanmedian(np.abs(found - np.hstack([one.truth, other.truth])[:, :, 1]), axis=0).max() < 2


def test_an_animal_that_hides_has_no_pose_and_comes_back_as_itself():
    rig, images = filmed(1)
    images = [cv2.rectangle(image.copy(), (0, 0), (199, 299), 150, -1) for image in images]
    found, x = centres(detect(images), rig.frames), rig.truth[:, 0, 1, 0]
    assert (x < 160).sum() > 10 and (x > 230).sum() > 20
    assert found.shape[1] == 1
    assert np.isnan(found[x < 160]).all()
    assert np.abs(found[x > 230] - rig.truth[x > 230, :, 1]).max() < 3


def test_a_blackout_gives_no_poses_and_no_new_animal():
    rig, images = filmed(1)
    found = centres(detect([image * 0 if 100 <= t < 104 else image for t, image in enumerate(images)]), rig.frames)
    assert found.shape[1] == 1
    assert np.flatnonzero(np.isnan(found[:, 0, 0])).tolist() == [100, 101, 102, 103]


def lined(period, width, shade, over):
    """Lines in the floor, which the mouse hides, or `over` it."""
    is_line = np.arange(400) % period < width
    return lambda t, image: np.where(is_line & (over | (image > 100)), np.uint8(shade), image)


def dark_half(t, image):
    return np.where(np.arange(400) < 200, np.minimum(image, image // 8 + 66), image)


def ripples(t, image):
    y, x = np.indices(image.shape)
    mouse = filmed(1)[0].truth[t, 0, 1]
    away = np.hypot(x - mouse[0], y - mouse[1])
    return (image + (image > 100) * 22 * np.sin(away / 3 - 0.7 * t) * np.exp(-away / 70)).astype(np.uint8)


def clock(t, image):
    boxed = cv2.rectangle(image.copy(), (0, 0), (190, 26), 0, -1)
    return cv2.putText(boxed, f"10:{t // 30:02d}:{t * 33 % 1000:03d}", (4, 21), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)


SCENES = {
    "a grid floor": lined(9, 3, 45, over=False),
    "a ruled floor": lined(60, 2, 40, over=False),
    "a wire lid": lined(14, 1, 170, over=True),
    "a dark half": dark_half,
    "ripples": ripples,
    "a clock": clock,
}


@pytest.mark.parametrize("scene", SCENES)
def test_one_mouse_stays_one_whole_mouse(scene):
    rig, images = filmed(1)
    found = centres(detect([SCENES[scene](t, image) for t, image in enumerate(images)]), rig.frames)
    assert found.shape[1] == 1
    assert np.abs(found - rig.truth[:, :, 1]).max() < 4


def test_a_grey_mouse_is_found_beside_a_black_one():
    (one, first), (other, second) = filmed(1), filmed(3, (110,))
    found = centres(detect([*map(np.hstack, zip(first, second, strict=True))]), 200)
    truth = np.hstack([one.truth, other.truth + np.array([400, 0])])[:, :, 1]
    assert np.abs(found[:, np.argsort(found[0, :, 0])] - truth).max() < 4


def test_a_speck_is_refused():
    images = [cv2.circle(np.full((99, 99), 190, np.uint8), (10 + t, 50), 1, 20, -1) for t in range(80)]
    with pytest.raises(UserError, match="under 5 pixels"):
        detect(images)


def test_what_moves_outside_the_arena_is_not_learned():
    rig, images = filmed(1)
    beside = [
        cv2.circle(np.full((300, 200), 180, np.uint8), (100, 150 + int(70 * np.sin(t / 9))), 70, 20, -1)
        for t in range(200)
    ]
    found = detect([*map(np.hstack, zip(images, beside, strict=True))], arena=lambda points: points[:, 0] < 400)
    assert np.abs(centres(found, rig.frames) - rig.truth[:, :, 1]).max() < 3


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        (lambda t: (t / 8, 0), "the camera or the background moves"),
        (lambda t: (4 * np.sin(t / 2), 4 * np.cos(t / 3)), "the camera or the background moves"),
        (lambda t: (0, 9 * (t >= 140)), r"the camera moves between frames 13\d and 14\d.*start_s"),
    ],
    ids=["drift", "shake", "bump"],
)
def test_a_moving_camera_is_refused_with_what_to_use_instead(camera, cause):
    with pytest.raises(UserError, match=rf"^a\.mp4: .*{cause}.*`train`"):
        learn(list(Rig(1, frames=200, camera=camera).images()))


@pytest.mark.parametrize("frames", [1, 2, 60])
@pytest.mark.parametrize("noise", [0, 4, 20])
def test_a_scene_in_which_nothing_moves_is_refused(frames, noise):
    still, rng = filmed(1)[1][0], np.random.default_rng(frames)
    with pytest.raises(UserError, match=r"nothing in it|hardly moves"):
        detect([(still + rng.normal(0, noise, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(frames)])


def test_a_sleepers_tail_is_not_taken_for_an_animal():
    rig = Rig(1, frames=100)
    rig.paths[:] = rig.paths[0]
    with pytest.raises(UserError, match="hardly moves"):
        detect(list(rig.images()))


def test_an_animal_that_never_leaves_its_place_is_refused_and_not_taken_for_its_moving_parts():
    still = cv2.resize(filmed(1)[1][0][:36], (200, 200))
    with pytest.raises(UserError, match="hardly moves"):
        detect(
            [
                cv2.ellipse(still.copy(), (100 + round(9 * np.sin(t / 5)), 100), (45, 22), 0, 0, 360, 40, -1)
                for t in range(99)
            ]
        )
