"""The detector's steps, each against a slow and obvious answer."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.detectors.silhouette import contact
from pose_pipeline.detectors.silhouette.background import learn_background, ranked
from pose_pipeline.detectors.silhouette.light import BLACK, Light
from pose_pipeline.detectors.silhouette.links import find_links
from pose_pipeline.detectors.silhouette.outlines import FULL, Patch
from pose_pipeline.detectors.silhouette.samples import KEPT, Samples
from pose_pipeline.detectors.silhouette.shapes import MEASURES, Shapes, measure


def floor(seed=0, shape=(90, 120)):
    return np.random.default_rng(seed).integers(170, 190, shape).astype(np.uint8)


def with_blot(image, x, y, shade):
    return cv2.ellipse(image.copy(), (x, y), (12, 7), 0, 0, 360, shade, -1)


def patch_of(*ellipses):
    y, x = np.indices((120, 120), float).reshape(2, -1)
    body = np.any([contact._radii(x, y, np.array(each, float)) <= 1 for each in ellipses], axis=0).reshape(120, 120)
    return Patch((0, 0), (FULL * body).astype(np.uint8), body.astype(np.uint8))


@given(st.integers(0, 999), st.integers(1, 48), st.floats(0, 0.999))
def test_ranks_equal_those_of_a_sort(seed, count, share):
    images = np.random.default_rng(seed).integers(0, 256, (count, 5, 7)).astype(np.uint8)
    assert np.array_equal(ranked(list(images), int(share * count)), np.sort(images, axis=0)[int(share * count)])


@given(st.floats(0.5, 1.2), st.floats(-0.15, 0.15), st.floats(-0.1, 0))
def test_a_sloping_change_of_light_is_undone_despite_an_animal(gain, across, down):
    scene = with_blot(floor(), 30, 30, 40)
    slope = gain + across * np.linspace(0, 1, 120) + down * np.linspace(0, 1, 90)[:, None]
    seen = np.rint((scene + BLACK) * slope - BLACK).clip(0, 255).astype(np.uint8)
    assert np.quantile(np.abs(Light(floor()).undone(seen).astype(int) - scene), 0.99) <= 3


@pytest.mark.parametrize("shade", [30, 255])
def test_a_sleeper_leaves_the_background_and_a_passing_thing_of_the_other_shade_does_not_enter_it(shade):
    images = [with_blot(floor(), 30, 30, shade)] * 26 + [with_blot(floor(), 20 + 9 * i, 65, shade) for i in range(10)]
    images[:5] = [with_blot(image, 90, 25, 285 - shade) for image in images[:5]]
    assert np.abs(learn_background(images)[0].astype(int) - floor()).max() <= 3


def test_a_brief_walk_in_a_long_rest_gets_many_samples():
    samples, walk = Samples(), range(3000, 3200)
    for frame in range(5000):
        x = 15 + int(np.interp(frame, (walk[0], walk[-1]), (0, 90)))
        samples.offer(frame, lambda x=x: with_blot(floor(), x, 40, 30), 5000)
    assert len(samples.images) == KEPT
    assert sum(frame in walk for frame in samples.frames) >= 10
    assert np.diff(samples.frames).max() < 500


@given(st.floats(0, np.pi), st.floats(18, 35), st.floats(7, 12))
def test_an_ellipse_is_measured_at_any_angle(angle, long, short):
    shape = Shapes.of([0], measure(patch_of((60.3, 58.6, angle, np.log(long), np.log(short))), short))
    ends = np.array([60.3, 58.6]) + np.outer([1, -1], long * np.array([np.cos(angle), np.sin(angle)]))
    assert shape.centre[0] == pytest.approx((60.3, 58.6), abs=0.3)
    assert shape.area[0] == pytest.approx(np.pi * long * short, rel=0.03)
    for found in (shape.tips[0], shape.bases[0]):
        assert min(np.abs(found - each).max() for each in (ends, ends[::-1])) < 2.5


def test_the_misfits_gradient_is_its_slope():
    rng = np.random.default_rng(0)
    pixels, target = rng.uniform(0, 40, (600, 2)), rng.random(600)
    ellipses = np.array([15, 18, 0.4, 2.5, 1.6, 24, 22, 1.9, 2.3, 1.8])
    slopes = [
        (
            contact._misfit(pixels, target, ellipses + step, 1.5)[0]
            - contact._misfit(pixels, target, ellipses - step, 1.5)[0]
        )
        / 4e-7
        for step in 1e-7 * np.eye(10)
    ]
    assert contact._misfit(pixels, target, ellipses, 1.5)[1] == pytest.approx(slopes, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("other", [(60, 76, 0.1), (60, 60, 1.2), (98, 64, 0.5)], ids=["beside", "across", "ahead"])
@pytest.mark.parametrize("expected", [True, False])
def test_two_touching_ellipses_are_found_again(other, expected):
    truth = np.array([(*place, np.log(22), np.log(9)) for place in ((58, 60, 0), other)])
    before = truth[: 2 * expected] + np.array([3, -2, 0.15, 0, 0])
    fitted = contact.fit_ellipses(patch_of(*truth), before, truth[:, 3:])
    orders = (fitted,) if expected else (fitted, fitted[::-1])
    assert (
        min(np.abs(each[:, :2] - truth[:, :2]).max() + 9 * np.abs(np.sin(each - truth)[:, 2]).max() for each in orders)
        < 2.5
    )


def test_two_animals_that_dart_and_change_size_at_once_keep_their_own_outlines():
    measures = np.zeros((4, MEASURES))
    measures[:, 0], measures[:, 2] = (25, 70, 60, 30), (100, 300, 112, 312)
    links = find_links(Shapes.of([0, 0, 1, 1], measures), [np.array([cell]) for cell in range(4)], length=17)
    assert [*zip(links.before, links.after, strict=True)] == [(0, 2), (1, 3)]
