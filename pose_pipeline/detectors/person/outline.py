"""The part of an image that a person covers, and painting it out of another person's close-up."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from pose_pipeline.core.arrays import Bools
from pose_pipeline.detectors.crops.views import Complexes, View, as_pairs
from pose_pipeline.detectors.person.anatomy import SKELETON, TRUNK

EDGES = np.array(SKELETON.edges)


@dataclass(frozen=True, eq=False)
class Outline:
    points: Complexes
    """(K,) the keypoints, including those that the network guesses to be outside the image."""
    margin_px: float
    """How far the body reaches past its bones."""
    erased: bool = True
    """Whether a close-up paints this person out. If not, it restores what earlier outlines painted out there."""

    def covers(self, points: Complexes) -> bool:
        """Whether most of the points lie on the body, or between its limbs."""
        hull = cv2.convexHull(as_pairs(self.points).astype(np.float32))
        depths = [cv2.pointPolygonTest(hull, point, True) for point in as_pairs(points).tolist()]
        return 2 * sum(depth > -self.margin_px for depth in depths) > len(depths)


def painted(layers: Sequence[Outline], view: View, side_px: int) -> Bools:
    """Return which pixels of a square close-up are painted out by outlines that are given from back to front."""
    mask = np.zeros((side_px, side_px), np.uint8)
    for outline in layers:
        points = np.rint(as_pairs(view.to_crop(outline.points))).astype(np.int32)
        trunk = cv2.convexHull(points[TRUNK])
        brush_px = np.clip(2 * outline.margin_px / abs(view.step + view.skew), 1, side_px)
        cv2.fillConvexPoly(mask, trunk, int(outline.erased))
        cv2.polylines(mask, [trunk, *points[EDGES]], True, int(outline.erased), int(brush_px))
    return mask > 0
