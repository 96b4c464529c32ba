"""The model's structure, which the labels alone decide: its parts, the size of a cell, and each part's types."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.cluster.vq import kmeans, vq

from pose_pipeline.algorithms.accuracy.keypoints import subject_size
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton

BONE_CELLS = 5.5
"""The median bone spans this many HOG cells, unless that puts the whole subject outside `SUBJECT_CELLS`."""
SUBJECT_CELLS = (14, 30)
LINK_CELLS = 3.2
"""Parts are placed along each bone about this many cells apart."""


@dataclass(frozen=True)
class Layout:
    """A tree of P parts, of which the first K are the keypoints. The rest lie along the bones."""

    skeleton: Skeleton
    parents: Ints
    ends: Ints
    """(P, 2) the keypoints that each part lies between."""
    along: Floats
    """(P,) the part's position between those keypoints, from 0 to 1."""
    bone_cells: Floats
    """(K − 1,) the usual length of each of the skeleton's edges."""

    @classmethod
    def of(cls, skeleton: Skeleton, poses: Floats) -> "Layout":
        """Lay out the parts for (N, K, 2) labelled poses."""
        if len(skeleton) < 2:
            raise UserError("a part model needs at least two keypoints; use another --method")
        lengths = _bone_lengths(skeleton, poses)
        for (parent, child), seen in zip(skeleton.edges, lengths.T > 0, strict=True):
            if not seen.any():
                names = f"{skeleton.keypoints[parent]!r} and {skeleton.keypoints[child]!r}"
                raise UserError(f"{names} are joined in the skeleton, but no pose has both, in different places")
        usual = np.nanmedian(np.where(lengths > 0, lengths, np.nan), axis=0)
        size = np.nanmedian(subject_size(poses))
        cell_px = np.clip(np.median(usual) / BONE_CELLS, size / SUBJECT_CELLS[1], size / SUBJECT_CELLS[0])

        parents = list(skeleton.parents)
        ends, along = [(keypoint, keypoint) for keypoint in range(len(skeleton))], [0.0] * len(skeleton)
        for (parent, child), length in zip(skeleton.edges, usual / cell_px, strict=True):
            links = int(np.clip(round(length / LINK_CELLS), 1, 4))
            for step in range(1, links):
                parents.append(parents[child])
                parents[child] = len(parents) - 1
                ends.append((parent, child))
                along.append(step / links)
        return cls(skeleton, np.array(parents), np.array(ends), np.array(along), usual / cell_px)

    def __len__(self) -> int:
        return len(self.parents)

    def parts(self, poses: Floats) -> Floats:
        """(..., P, 2) from (..., K, 2) keypoints; NaN along a bone that lacks an end."""
        start, end = poses[..., self.ends[:, 0], :], poses[..., self.ends[:, 1], :]
        return start + self.along[:, None] * (end - start)

    def cell_px(self, poses: Floats) -> Floats:
        """(N,) the cell that gives each pose its usual size; NaN for one without a bone.

        A bone can only look shorter than it is, so the longer ones are trusted.
        """
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            cell_px = np.nanpercentile(_bone_lengths(self.skeleton, poses) / self.bone_cells, 60, axis=1)
        return np.where(cell_px > 0, cell_px, np.nan)

    def pyramid(self, poses: Floats) -> tuple[int, tuple[float, float] | None]:
        """A `HogModel`'s `cell_px` and `scales` for subjects like these.

        Subjects of one size come from a fixed camera, where a search at other sizes would only find clutter.
        """
        small, large = map(float, np.nanpercentile(self.cell_px(poses), [5, 95]))
        cell_px = int(np.clip(small, 4, 8))
        any_size = large > 1.6 * small and small >= cell_px
        return cell_px, None if any_size else (1.1 * cell_px / small, cell_px / large / 1.3)


@dataclass(frozen=True)
class Types:
    """Each part's types: clusters of its offset from its parent. The root takes those of its first child."""

    of_example: Ints
    """(N, P) each part's type in each example, or -1 where the offset is unknown."""
    anchors: Floats
    """(P, T, 2) the mean offset, in cells."""
    allowed: Bools
    """(P, T, T) whether a part's type was ever seen with its parent's type."""

    @classmethod
    def cluster(cls, layout: Layout, cells: Floats, count: int, rng: np.random.Generator) -> "Types":
        """Cluster the (N, P, 2) positions of the parts, in cells, into `count` types each."""
        parents, root = layout.parents, int(np.argmin(layout.parents))
        of_example, anchors = np.full(cells.shape[:2], -1), np.zeros((len(parents), count, 2))
        for part in np.flatnonzero(parents >= 0):
            offsets = cells[:, part] - cells[:, parents[part]]
            known = np.isfinite(offsets[:, 0])
            if not known.any():
                name = layout.skeleton.keypoints[layout.ends[part, 1]]
                raise UserError(
                    f"no pose that lies inside its image has both {name!r} and the keypoint it is joined to"
                )
            centres = kmeans(offsets[known], min(count, known.sum()), iter=5, thresh=1e-3, seed=rng)[0]
            anchors[part, : len(centres)] = centres
            of_example[known, part] = vq(offsets[known], centres)[0]
        of_example[:, root] = of_example[:, np.argmax(parents == root)]

        allowed = np.zeros((len(parents), count, count), bool)
        for part in np.flatnonzero(parents >= 0):
            own, above = of_example[:, part], of_example[:, parents[part]]
            allowed[part, own[(own >= 0) & (above >= 0)], above[(own >= 0) & (above >= 0)]] = True
            # Gaps in the labels must not leave a type without a partner.
            own_used, above_used = (np.isin(np.arange(count), seen) for seen in (own, above))
            lonely = ~allowed[part].any(axis=1)[:, None] | ~allowed[part].any(axis=0)
            allowed[part] |= lonely & own_used[:, None] & above_used
        return cls(of_example, anchors, allowed)


def _bone_lengths(skeleton: Skeleton, poses: Floats) -> Floats:
    parent, child = np.transpose(skeleton.edges)
    return np.linalg.norm(poses[:, child] - poses[:, parent], axis=-1)
