"""Gathering the outlines of a long run of frames, in a form that is small enough to keep."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pose_pipeline.core.arrays import Floats, Image, Ints
from pose_pipeline.detectors.silhouette.outlines import Packed
from pose_pipeline.detectors.silhouette.samples import shrunk
from pose_pipeline.detectors.silhouette.shapes import measure
from pose_pipeline.detectors.silhouette.survey import Kind

SMALLEST, CROWDED = 0.2, 1.1
"""Outlines below the first share of an animal's area are dropped. Those above the second may hold several."""
MOST_COVERED = 0.4
"""If outlines cover more of the picture than this, the view is blocked or the light is off."""
_BYTES_EACH = 1200


class Sighting(NamedTuple):
    measures: Floats
    cells: Ints
    """The points of a coarse grid that lie inside the outline, which show what it overlaps in the next frame."""
    patch: Packed | None
    """Its pixels, if it may have to be split."""


def sight(kind: Kind, frame: Image) -> list[Sighting]:
    outliner, image = kind.outliner, shrunk(frame, kind.outliner.factor)
    step, found, covered = max(int(outliner.radius / 2), 1), [], 0
    for patch in outliner.patches(image):
        covered += (area := int(np.count_nonzero(patch.body)))
        if area < SMALLEST * kind.area:
            continue
        (left, top), body = patch.corner, patch.body
        rows, columns = np.nonzero(body[-top % step :: step, -left % step :: step])
        cells = ((rows - -top // step) * image.shape[1] + columns - -left // step).astype(np.int32)
        packed = patch.packed() if area > CROWDED * kind.area else None
        found.append(Sighting(measure(patch, outliner.radius), cells, packed))
    return found if covered <= MOST_COVERED * image.size else []


@dataclass
class Section:
    """The sightings of one kind in successive frames, which are numbered from 0."""

    frame: list[int] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)
    frame_count: int = 0
    bytes_held: int = 0

    def add(self, found: list[Sighting]) -> None:
        self.frame += [self.frame_count] * len(found)
        self.sightings += found
        self.frame_count += 1
        self.bytes_held += sum(_BYTES_EACH + (len(each.patch[2]) if each.patch else 0) for each in found)
