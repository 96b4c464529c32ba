"""Turning a section's outlines into bodies, one for each animal in each frame."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.detectors.silhouette.census import LARGEST, count_animals
from pose_pipeline.detectors.silhouette.following import Follower
from pose_pipeline.detectors.silhouette.links import chains, find_links
from pose_pipeline.detectors.silhouette.shapes import Shapes
from pose_pipeline.detectors.silhouette.sightings import Section


@dataclass(frozen=True)
class Bodies:
    shapes: Shapes
    identity: Ints
    step: Floats
    """(N, 2) how far each has moved since the frame before; 0 if that is not known."""
    touching: Bools


def find_bodies(section: Section, follower: Follower) -> Bodies:
    kind, last_frame = follower.kind, section.frame_count - 1
    shapes = Shapes.of(section.frame, [each.measures for each in section.sightings])
    if not len(shapes):
        return Bodies(shapes, shapes.frame, shapes.centre, np.zeros(0, bool))
    links = find_links(shapes, [each.cells for each in section.sightings], kind.length)
    carried = None if follower.at_end is None else np.array([*map(len, follower.at_end)])
    animals, flow = count_animals(shapes, links, kind, last_frame, carried)

    # An animal in a hand is there, but its pose cannot be seen.
    chain, is_buried = chains(links, shapes.frame), shapes.area > LARGEST * kind.area * animals
    is_buried |= (np.bincount(chain, is_buried) > np.bincount(chain) / 2)[chain]
    patches = [None if buried else each.patch for each, buried in zip(section.sightings, is_buried, strict=True)]
    rows, identity, step, measures = [], [], [], []
    for row, animal, part in follower.follow(
        shapes, patches, animals, links[np.arange(len(links)).repeat(flow)], last_frame
    ):
        if not is_buried[row]:
            rows.append(row)
            identity.append(animal.identity)
            step.append(animal.step)
            measures.append(section.sightings[row].measures if part is None else part)
    found = Shapes.of(shapes.frame[rows], measures)
    return Bodies(found, np.array(identity, int), np.reshape(step, (-1, 2)), animals[rows] > 1)
