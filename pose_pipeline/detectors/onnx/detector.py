"""A part model whose appearance is a lab's own heatmap network.

Such a network comes without the subject's shape, so its springs only prefer short limbs to long ones.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, pairwise

import cv2
import numpy as np

from pose_pipeline.algorithms.skeletons import complete_skeleton
from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.core.candidates import Candidates
from pose_pipeline.core.flow import FlowSource
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.networks.heatmaps import (
    CANDIDATES_PER_SUBJECT,
    DUMMY_WEIGHT,
    LEAST_LOG_WEIGHT,
    interleave,
)
from pose_pipeline.detectors.onnx.network import HeatmapNetwork
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.tree import PartTree, Poses, ScoreMaps, extremities, n_best, with_dummy_pose

FAINTEST_PEAK = 0.1
HIDDEN = np.float32(np.log(FAINTEST_PEAK))
"""The score of a keypoint that is placed on no peak."""
MOST_SUBJECTS = 50


class OnnxDetector:
    """A candidate's score is the mean height of its peaks, lowered as it scores below its subject's best pose."""

    def __init__(
        self, network: HeatmapNetwork, skeleton: Skeleton, limb_px: float | None, options: DetectorOptions
    ) -> None:
        options.allow_only("candidates", "esip", model="an ONNX network, whose `input_size` sets the scale")
        self.skeleton, self._network, self._limb_px, self._options = skeleton, network, limb_px, options
        self._limbs = complete_skeleton(skeleton, np.empty((0, len(skeleton), 2)))
        self._keypoints = np.arange(len(skeleton))

    def detect(self, image: Image) -> Candidates:
        return self._candidates(self._network.heatmaps(image), CANDIDATES_PER_SUBJECT)

    def subjects(self, image: Image) -> Candidates:
        return self._candidates(self._network.heatmaps(image), 1)

    def detect_video(self, images: Iterable[Image], flow: FlowSource) -> Iterator[Candidates]:
        for frame, (now, following) in enumerate(pairwise(chain(map(self._network.heatmaps, images), [None]))):
            assert now is not None
            motion = partial(flow.window(frame, frame + 1).sample, frame)
            yield self._candidates(now, CANDIDATES_PER_SUBJECT, following if self._options.esip else None, motion)

    def _candidates(
        self,
        heat: ScoreMaps,
        count: int,
        following: ScoreMaps | None = None,
        flow: Callable[[Floats], Floats] = np.zeros_like,
    ) -> Candidates:
        """Subjects take their peaks in turn, best first. Each may then choose again among the peaks left over."""
        tree, free = self._tree(heat), _peaks(heat)
        claimed: list[tuple[Ints, Floats]] = []
        while len(claimed) < MOST_SUBJECTS:
            best = n_best(tree, [free], 1)
            peaks = int((best.appearance > HIDDEN).sum())
            if peaks == 0 or (claimed and peaks <= len(tree) / 3):
                break
            x, y = cells = np.rint(free.to_cells(best.points[0])).astype(int).T
            claimed.append((cells, best.appearance[0]))
            free.scores[self._keypoints, 0, y, x] = HIDDEN
        subjects = []
        for (x, y), appearance in claimed:
            own = replace(free, scores=free.scores.copy())
            own.scores[self._keypoints, 0, y, x] = appearance
            searched = own
            if following is not None:
                chains = extremities(self._limbs, tree, range(len(tree)))
                searched = with_dummy_pose(tree, chains, own, _peaks(following), flow, DUMMY_WEIGHT)
            subjects.append(self._scored(n_best(tree, [searched], count, parts=range(len(tree))), own, heat))
        return interleave(subjects, self._options.candidates, len(tree))

    def _scored(self, poses: Poses, peaks: ScoreMaps, heat: ScoreMaps) -> Candidates:
        cells = np.rint(peaks.to_cells(poses.points)).astype(int)
        appearance = peaks.scores[self._keypoints, 0, cells[..., 1], cells[..., 0]]
        seen = appearance > HIDDEN
        # Another pose is worth giving only if it uses a peak that the best one does not.
        other = (seen & (cells != cells[0]).any(axis=2)).any(axis=1) & (poses.score > poses.score[0] + LEAST_LOG_WEIGHT)
        other[0] = True
        points = np.where(seen[..., None], heat.to_pixels(_subpixel_peaks(heat.scores[:, 0], cells)), np.nan)
        confidence = np.where(seen, np.minimum(np.exp(appearance), 1), 0)
        score = confidence[0].mean() * np.exp(poses.score - poses.score[0])
        return Candidates.of(points[other], confidence=confidence[other], score=score[other])

    def _tree(self, heat: ScoreMaps) -> PartTree:
        limb_cells = self._limb_px / heat.cell_px if self._limb_px else max(heat.scores.shape[2:]) / 4
        children = self._limbs.top_down[1:]
        offset, bias = np.zeros((len(children), 2)), np.zeros((len(children), 1))
        return PartTree.of(
            self._limbs.parents, part=children, type=0, offset=offset, stiffness=0.5 / limb_cells**2, bias=bias
        )


def _peaks(heat: ScoreMaps) -> ScoreMaps:
    """The log of each local maximum, and `HIDDEN` elsewhere. A flat top counts once."""
    scores = np.full(heat.scores.shape, HIDDEN)
    for found, (values,) in zip(scores[:, 0], heat.scores, strict=True):
        tops = (values > FAINTEST_PEAK) & (values == cv2.dilate(values, np.ones((5, 5), np.uint8)))
        x, y = np.rint(cv2.connectedComponentsWithStats(tops.astype(np.uint8))[3][1:]).astype(int).T
        found[y, x] = np.log(np.maximum(values[y, x], FAINTEST_PEAK))
    return replace(heat, scores=scores)


def _subpixel_peaks(maps: Floats, cells: Ints) -> Floats:
    """(N, K, 2) the tops of the Gaussians through each of the `cells` and its four neighbours."""
    logs = np.log(np.pad(maps, ((0, 0), (1, 1), (1, 1)), mode="reflect") + 1e-6)
    keypoint, x, y = np.arange(len(maps)), cells[..., 0] + 1, cells[..., 1] + 1
    before, after = (np.stack([logs[keypoint, y, x + side], logs[keypoint, y + side, x]], axis=-1) for side in (-1, 1))
    curvature = 2 * logs[keypoint, y, x][..., None] - before - after
    return cells + np.clip((after - before) / (2 * np.maximum(curvature, 1e-6)), -0.5, 0.5)
