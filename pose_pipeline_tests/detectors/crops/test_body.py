import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.crops.body import Body, looks_alike_mirrored, measure_body
from pose_pipeline.detectors.crops.views import Picture, View

MOUSE = np.array([60, 30 - 20j, 30 + 20j, 0, -60])
NAMES = ("nose", "a", "b", "back", "tail")
PROFILE = np.array([60 - 30j, 30 + 25j, -40 + 25j, -10j, -60 - 15j])


def poses(shape, gains, seed=0):
    rng = np.random.default_rng(seed)
    return (shape + rng.normal(0, 2, (len(gains), len(shape), 2)) @ [1, 1j]) * np.array(gains)[:, None] + 300 + 200j


def test_it_tells_a_view_from_above_from_one_from_the_side():
    rng = np.random.default_rng(0)
    assert measure_body(poses(MOUSE, np.exp(2j * np.pi * rng.random(40)))).turns
    leaning = poses(PROFILE, np.exp(1j * rng.normal(0, 0.2, 40)))
    assert not measure_body(leaning).turns
    assert not measure_body(np.concatenate([leaning, -leaning.conj()])).turns
    assert measure_body(leaning, turns=True).turns


@pytest.mark.parametrize("scale", [0.3, 1, 8])
def test_close_ups_frame_every_keypoint_whatever_the_scale(scale):
    labelled = poses(MOUSE, scale * np.exp(1j * np.linspace(0, 6, 30)))
    labelled[::3, 0] = np.nan
    body = measure_body(labelled)
    assert body.length_px == pytest.approx(120 * scale, rel=0.05)
    shown = body.aligned(labelled)[np.isfinite(labelled)]
    height, width = body.close_up
    assert (
        (shown.real > 0).all() and (shown.real < width).all() and (shown.imag > 0).all() and (shown.imag < height).all()
    )
    assert Body.from_json(json.loads(json.dumps(body.to_json()))).aligned(labelled[1:2]) == pytest.approx(
        body.aligned(labelled[1:2])
    )


def test_mirror_images_are_used_only_when_the_sides_are_known():
    labelled = poses(MOUSE, np.exp(1j * np.linspace(0, 6, 30)))
    body = measure_body(labelled)
    assert looks_alike_mirrored(labelled, body, Skeleton(NAMES, mirror_pairs=((1, 2),)))
    assert not looks_alike_mirrored(labelled, body, Skeleton(NAMES))


@given(st.floats(0.4, 5), st.floats(-3.2, 3.2), st.booleans())
def test_a_crop_shows_a_spot_where_its_view_says(step_px, turn, mirrored):
    spot = 201.3 + 148.6j
    y, x = np.indices((300, 400))
    image = (255 * np.exp(-0.5 * (abs(x + 1j * y - spot) / (2 * max(step_px, 1))) ** 2)).astype(np.uint8)
    step = step_px * np.exp(1j * turn)
    seen = -spot.conjugate() if mirrored else spot
    view = View(seen - step * (18.5 + 21j), step)
    crop = Picture(image, grey=True).crop(view.mirrored() if mirrored else view, (40, 40), channels=3)[..., 2]
    y, x = np.indices(crop.shape)
    assert ((x + 1j * y) * crop).sum() / crop.sum() == pytest.approx(view.to_crop(seen), abs=0.1)
