import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from pose_pipeline.detectors.hog import descriptor
from pose_pipeline.detectors.hog.filters import FilterBank


def slow_features(planes, cell_px):
    """Pixel by pixel, as Felzenszwalb et al. define them."""
    _, height, width = planes.shape
    rows, columns = int(height / cell_px + 0.5), int(width / cell_px + 0.5)
    histograms = np.zeros((rows, columns, 18))
    for y in range(1, rows * cell_px - 1):
        for x in range(1, columns * cell_px - 1):
            v, u = min(y, height - 2), min(x, width - 2)
            gradients = planes[:, v, u + 1] - planes[:, v, u - 1] + 1j * (planes[:, v + 1, u] - planes[:, v - 1, u])
            gradient = max(gradients, key=abs)
            down, across = (
                np.maximum(1 - abs((at + 0.5) / cell_px - 0.5 - np.arange(count)), 0)
                for at, count in ((y, rows), (x, columns))
            )
            histograms[..., round(np.angle(gradient) * 9 / np.pi) % 18] += abs(gradient) * np.outer(down, across)
    both = np.dstack([histograms, histograms[..., :9] + histograms[..., 9:]])
    energy = (both[..., 18:] ** 2).sum(axis=2)
    cells = np.zeros((rows - 2, columns - 2, 32))
    for y, x in np.ndindex(cells.shape[:2]):
        blocks = [energy[v : v + 2, u : u + 2].sum() for u in (x + 1, x) for v in (y + 1, y)]
        clipped = np.minimum(both[y + 1, x + 1] / np.sqrt(np.array(blocks)[:, None] + 1e-4), 0.2)
        cells[y, x, :31] = *clipped.sum(axis=0) / 2, *0.2357 * clipped[:, :18].sum(axis=1)
    return cells


@pytest.mark.parametrize(("shape", "cell_px"), [((3, 22, 29), 4), ((1, 37, 43), 8), ((3, 25, 27), 5)])
def test_features_equal_their_definition(shape, cell_px):
    planes = np.random.default_rng(0).uniform(0, 255, shape).astype(np.float32)
    cells = descriptor.features(planes, cell_px, padding=2)
    np.testing.assert_allclose(cells[2:-2, 2:-2], slow_features(planes, cell_px), atol=1e-4)
    cells[2:-2, 2:-2] = np.eye(32)[-1]
    assert (cells == np.eye(32)[-1]).all()


def test_the_pyramid_halves_each_octave_and_stops_at_five_cells():
    levels = list(descriptor.pyramid(np.zeros((100, 160, 3), np.uint8), 4, levels_per_octave=2, largest=2))
    assert [planes.shape[1] for _, planes in levels] == [200, 141, 100, 71, 50, 36, 25]
    np.testing.assert_allclose([scale for scale, _ in levels], 2 * 0.5 ** (np.arange(7) / 2))


@given(st.integers(1, 7), st.integers(0, 60), st.integers(0, 60))
def test_fast_filtering_equals_direct_filtering(size, extra_rows, extra_columns):
    rng = np.random.default_rng(size)
    filters = rng.normal(0, 0.01, (3, size, size, 32)).astype(np.float32)
    features = rng.uniform(0, 0.4, (size + extra_rows, size + extra_columns, 32)).astype(np.float32)
    direct = np.einsum("yxcij,nijc->nyx", sliding_window_view(features, (size, size), (0, 1)), filters)
    np.testing.assert_allclose(FilterBank(filters)(features), direct, atol=2e-5)
