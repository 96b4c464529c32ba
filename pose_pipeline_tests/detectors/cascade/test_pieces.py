import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pose_pipeline.algorithms.body.ellipses import ellipses_of, points_of
from pose_pipeline.detectors.cascade.ferns import fit_ferns
from pose_pipeline.detectors.cascade.patches import cut
from pose_pipeline.detectors.cascade.shapes import Ellipses, to_complex
from pose_pipeline.detectors.crops.views import Picture, View

ellipses = st.tuples(st.floats(0, 500), st.floats(0, 500), st.floats(-3.1, 3.1), st.floats(4, 7), st.floats(-2, 0))


@given(ellipses)
def test_an_ellipse_comes_back_from_its_keypoints(ellipse):
    assert ellipses_of(points_of(np.array(ellipse))) == pytest.approx(ellipse, abs=1e-6)


@given(ellipses, ellipses, st.floats(-3, 3), st.floats(0.5, 2))
def test_an_ellipses_step_reaches_its_target_and_ignores_the_view(start, target, turn, zoom):
    form, (start, target) = Ellipses(), to_complex(points_of(np.array([[start], [target]])))
    view = zoom * np.exp(1j * turn)
    assert abs(form.moved(start * view, form.step(start, target)) - target * view).max() < 0.05


def test_ferns_find_the_pixels_that_matter():
    random = np.random.default_rng(0)
    pixels = random.standard_normal((3000, 30), np.float32)
    targets = np.column_stack([pixels[:, 3] - pixels[:, 7], pixels[:, 20] - pixels[:, 1]])

    ferns, fitted = fit_ferns(pixels[:2000], targets[:2000], 30, random)

    assert ferns.predict(pixels[:2000]) == pytest.approx(fitted, abs=1e-4)
    assert (ferns.predict(pixels[2000:]) - targets[2000:]).var() < 0.2 * targets.var()


@pytest.mark.parametrize(("gain", "skew"), [(1, 0), (0.5j, 0.05), (0.1, -1.2), (4 + 1j, 0.2j)])
def test_a_point_of_the_picture_shows_at_its_offset_in_the_cut(gain, skew):
    y, x = np.indices((400, 400))
    spot = (255 * np.exp(-((x - 210) ** 2 + (y - 193) ** 2) / 32)).astype(np.uint8)
    view = View(200 + 200j, gain, skew)

    square = cut(Picture(spot, grey=True), view, 101).astype(float)

    seen = np.average(x[:101, :101] + 1j * y[:101, :101], weights=square) - (50 + 50j)
    assert abs(seen - view.to_crop(np.array([210 + 193j]))[0]) < 0.1
