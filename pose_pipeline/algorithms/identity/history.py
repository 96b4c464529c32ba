"""What the search's hypotheses chose for each tracklet, kept so that the winner can be traced back."""

import numpy as np

from pose_pipeline.algorithms.identity.cleanup import UNASSIGNED
from pose_pipeline.algorithms.numerics.geometry import least_of_each
from pose_pipeline.core.arrays import Floats, Ints

PARENT, KEPT, PREVIOUS, ODDS, SCORE = range(5)
"""The columns of a hypothesis: its parent's row, whether it kept the tracklet, the one before, log odds, score."""
THIN_EVERY = 1024


class History:
    def __init__(self) -> None:
        self._choices: list[Floats] = []

    def append(self, choices: Floats) -> None:
        """Record the hypotheses that survived the next tracklet, a row each."""
        self._choices.append(choices)
        if len(self._choices) % THIN_EVERY == 0:
            self._thin(len(self._choices) - THIN_EVERY)

    def traced(self, hypothesis: int) -> Floats:
        """(tracklets, 5) the rows of one of the latest hypotheses and its ancestors."""
        chosen = np.zeros((len(self._choices), 5))
        for tracklet in reversed(range(len(chosen))):
            chosen[tracklet] = self._choices[tracklet][hypothesis]
            hypothesis = int(chosen[tracklet, PARENT])
        return chosen

    def margins(self, subject: Ints, score: Floats) -> tuple[Floats, Ints]:
        """For each tracklet, return the lead of `score` over its best link to another subject, and that subject."""
        margin, rival = np.full(len(subject), np.inf), np.full(len(subject), -1)
        subject_of = np.append(subject, UNASSIGNED)
        for tracklet in np.flatnonzero(subject >= 0).tolist():
            rows = self._choices[tracklet]
            after = subject_of[rows[:, PREVIOUS].astype(int)]
            if len(others := np.flatnonzero((after >= 0) & (after != subject[tracklet]))):
                best = others[rows[others, SCORE].argmax()]
                margin[tracklet], rival[tracklet] = score[tracklet] - rows[best, SCORE], after[best]
        return margin, rival

    def _thin(self, since: int) -> None:
        """Drop rows without a surviving descendant, except the best for each predecessor, which `margins` needs."""
        living = np.ones(len(self._choices[-1]), bool)
        for tracklet in reversed(range(since, len(self._choices) - 1)):
            rows, later = self._choices[tracklet : tracklet + 2]
            parent = later[:, PARENT].astype(int)
            living = np.bincount(parent[living], minlength=len(rows)) > 0
            needed = living.copy()
            needed[least_of_each(rows[:, PREVIOUS].astype(int) + 1, -rows[:, SCORE])] = True
            later[:, PARENT] = (needed.cumsum() - 1)[parent]
            self._choices[tracklet], living = rows[needed], living[needed]
