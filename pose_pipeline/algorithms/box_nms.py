"""Standard non-maximum suppression on boxes: the baseline that Pose-NMS replaces."""

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import boxes, overlap
from pose_pipeline.core.candidates import Candidates

LEAST_ASPECT = 0.2  # A box is widened until its short side is this share of its long side.


def box_nms(candidates: Candidates, most_overlap: float = 0.3) -> Candidates:
    """The candidates whose box has an intersection over union of at most `most_overlap` with every better one kept."""
    box = boxes(candidates.points, LEAST_ASPECT)
    undecided, kept = np.arange(len(candidates)), np.zeros(len(candidates), bool)
    while len(undecided):
        frame = candidates.frame[undecided]
        best = undecided[np.searchsorted(frame, frame)]
        kept[best] = True
        undecided = undecided[(best != undecided) & (overlap(box[best], box[undecided]) <= most_overlap)]
    return candidates[kept]
