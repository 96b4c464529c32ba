"""Analysis of variance where every animal has every session: between animals, within them, or both."""

import numpy as np
from scipy.linalg import helmert

from pose_pipeline.core.arrays import Floats
from pose_pipeline.query.statistics.least_squares import (
    Ratio,
    added_by,
    basis,
    greenhouse_geisser,
    indicators,
    residuals,
)
from pose_pipeline.query.statistics.observations import Observations, Term, terms_of


def anova_ratios(seen: Observations) -> dict[Term, Ratio]:
    """Each within effect is a set of contrasts of an animal's sessions, analysed between animals with its own error."""
    order = np.lexsort([*seen.levels[:, seen.within[::-1]].T, seen.animal])
    sessions = seen.value[order].reshape(seen.animal_count, -1)
    groups = seen.levels[order][:: sessions.shape[1]]
    columns = {term: indicators(groups, term) for term in terms_of(seen.between)}
    cells = basis(columns[seen.between])
    ratios = {}
    for repeated in terms_of(seen.within):
        scores = sessions @ _contrasts(seen, repeated).T
        left, count = residuals(cells, scores), scores.shape[1]
        df_error = count * (seen.animal_count - cells.shape[1])
        variance, epsilon = np.square(left).sum() / max(df_error, 1), greenhouse_geisser(left.T @ left)
        for term in columns:
            explained, rank = added_by(term, columns, scores)
            ratios[tuple(sorted(term + repeated))] = Ratio(explained, rank * count, variance, df_error, epsilon)
    return ratios


def _contrasts(seen: Observations, term: Term) -> Floats:
    """Orthonormal rows that compare the levels of the term's factors, and average over the other repeated factors."""
    contrasts: Floats = np.ones((1, 1))
    for factor in seen.within:
        rows = helmert(len(seen.level_names[factor]), full=True)
        contrasts = np.kron(contrasts, rows[1:] if factor in term else rows[:1])
    return contrasts
