"""A linear model with a random intercept for each animal, for one repeated factor of which sessions are missing.

It is fitted by restricted maximum likelihood (REML). Its F tests take the degrees of freedom of the analysis of
variance that it stands in for, since the usual z tests find too many effects in a dozen animals.
"""

import numpy as np
from scipy.linalg import helmert
from scipy.optimize import minimize_scalar

from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.query.statistics.least_squares import (
    Ratio,
    added_by,
    basis,
    greenhouse_geisser,
    indicators,
    residuals,
)
from pose_pipeline.query.statistics.observations import Observations, Term, terms_of

_LOG_RATIO_BOUNDS = (-20, 20)


def mixed_model_ratios(seen: Observations) -> dict[Term, Ratio]:
    (repeated,) = seen.within
    columns = {term: indicators(seen.levels, term) for term in terms_of(range(len(seen.factors)))}
    cells, values = basis(*columns.values()), seen.value[:, None]
    df_between = seen.animal_count - columns[seen.between].shape[1]
    changes = basis(_whitened(cells, seen.animal, np.inf))
    df_within = len(values) - seen.animal_count - changes.shape[1]
    left_within = residuals(changes, _whitened(values, seen.animal, np.inf))
    if df_within < 1 or seen.is_rounding(np.square(left_within).mean()):
        # The two variances cannot be told apart, so each effect is returned without an error to test it by.
        return {term: Ratio(0, added_by(term, columns, values)[1], 0, df_within) for term in columns}
    ratio = _variance_ratio(cells, values, seen.animal)
    white_cells, white_values = _whitened(cells, seen.animal, ratio), _whitened(values, seen.animal, ratio)
    white = {term: _whitened(own, seen.animal, ratio) for term, own in columns.items()}
    fitted = np.linalg.lstsq(white_cells, white_values)[0]
    variance = np.square(white_values - white_cells @ fitted).sum() / (len(values) - cells.shape[1])
    epsilon = _epsilon((values - cells @ fitted)[:, 0], seen.animal, seen.levels[:, repeated], df_within)
    ratios = {}
    for term in white:
        explained, df = added_by(term, white, white_values)
        df_error, correction = (df_within, epsilon) if repeated in term else (df_between, None)
        ratios[term] = Ratio(explained, df, variance, df_error, correction)
    return ratios


def _whitened(rows: Floats, animal: Ints, ratio: float) -> Floats:
    """Take from each row the share of its animal's mean that makes the errors independent.

    `ratio` is the variance between animals over that within them. At infinity the whole mean is taken.
    """
    counts = np.bincount(animal)
    means = np.stack([np.bincount(animal, column) for column in rows.T], axis=1) / counts[:, None]
    return rows - ((1 - (1 + counts * ratio) ** -0.5)[:, None] * means)[animal]


def _variance_ratio(cells: Floats, values: Floats, animal: Ints) -> float:
    """Maximise the restricted likelihood, with the cells' means and the error variance profiled out."""
    counts, stacked = np.bincount(animal), np.hstack([cells, values])

    def deviance(log_ratio: float) -> float:
        # The diagonal of R holds both the determinant of the cells' cross product and the residuals' length.
        *pivots, left = np.abs(np.diag(np.linalg.qr(_whitened(stacked, animal, np.exp(log_ratio)), mode="r")))
        of_fit = 2 * (len(values) - len(pivots)) * np.log(left) + 2 * np.log(pivots).sum()
        return float(of_fit + np.log1p(counts * np.exp(log_ratio)).sum())

    return float(np.exp(minimize_scalar(deviance, bounds=_LOG_RATIO_BOUNDS, options={"xatol": 1e-7}).x))


def _epsilon(left: Floats, animal: Ints, session: Ints, df_within: int) -> float | None:
    """Estimate epsilon from the variance of each two sessions' difference, over the animals that have both.

    Gaps make Greenhouse and Geisser's estimate too low, so it gets Huynh and Feldt's correction for that bias.
    """
    table, has = np.zeros((2, animal.max() + 1, session.max() + 1))
    table[animal, session], has[animal, session] = left, 1
    squares = np.square(table).T @ has
    summed, shared = squares + squares.T - 2 * table.T @ table, has.T @ has
    np.fill_diagonal(shared, 0)
    variances = np.where(shared > 0, summed / np.maximum(shared, 1), summed.sum() / shared.sum())
    np.fill_diagonal(variances, 0)
    contrasts = helmert(len(variances))
    if (biased := greenhouse_geisser(-contrasts @ variances @ contrasts.T / 2)) is None:
        return None
    count, df = len(contrasts), df_within / len(contrasts)
    if df <= count * biased:  # There are too few animals for the correction.
        return biased
    return float(np.clip(((df + 1) * count * biased - 2) / (count * (df - count * biased)), biased, 1))
