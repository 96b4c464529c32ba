"""Proposing more candidates for limb mixing, which helps detectors that give only one pose for each subject."""

from dataclasses import replace

import numpy as np

from pose_pipeline.algorithms.flow.sampling import motion_at
from pose_pipeline.core.candidates import Candidates, Source
from pose_pipeline.core.flow import FlowFields
from pose_pipeline.core.skeleton import Skeleton

DISCOUNT = 0.5
"""A proposal's score, relative to the pose that it was made from."""


def propose(
    candidates: Candidates, flow: FlowFields, skeleton: Skeleton, per_frame: int = 8, *, mirror: bool = True
) -> Candidates:
    """The candidates, plus the best `per_frame` of each frame carried to both neighbours, and with sides swapped.

    Without flow a pose is carried unmoved. Nothing is carried past the first or last frame that has a candidate.
    The poses with swapped sides are left out unless `mirror` is set.
    """
    if not len(candidates):
        return candidates
    best = candidates[candidates.rank < per_frame]
    best = replace(best, score=best.score * np.float32(DISCOUNT), pinned=np.zeros_like(best.pinned))
    forwards = best.points + motion_at(flow, best.frame, best.points)
    # The flow is indexed by the earlier position, which is unknown. One fixed-point step estimates it.
    earlier = best.points - motion_at(flow, best.frame - 1, best.points)
    backwards = best.points - motion_at(flow, best.frame - 1, earlier)
    proposals = {
        Source.PREVIOUS_FRAME: replace(best, frame=best.frame + 1, points=forwards),
        Source.NEXT_FRAME: replace(best, frame=best.frame - 1, points=backwards),
    }
    if mirror and skeleton.mirror_pairs:
        swap = list(skeleton.mirrored)
        proposals[Source.MIRRORED] = replace(best, points=best.points[:, swap], confidence=best.confidence[:, swap])
    marked = [replace(each, source=np.full_like(each.source, source)) for source, each in proposals.items()]
    return Candidates.concatenate([candidates, *marked]).between(candidates.frame[0], candidates.frame[-1] + 1)
