"""Turning a section's outlines into bodies, one for each animal in each frame."""

from dataclasses import dataclass

import numpy as np

from pose_pipeline.algorithms.numerics.geometry import lengths
from pose_pipeline.core.arrays import Bools, Floats, Ints
from pose_pipeline.detectors.silhouette.census import LARGEST, count_animals
from pose_pipeline.detectors.silhouette.contact import divided, ellipses_of, fit_ellipses
from pose_pipeline.detectors.silhouette.links import Links, chains, find_links
from pose_pipeline.detectors.silhouette.outlines import Patch
from pose_pipeline.detectors.silhouette.shapes import Shapes, measure
from pose_pipeline.detectors.silhouette.sightings import Section
from pose_pipeline.detectors.silhouette.survey import Kind

MOMENTUM = 0.7
"""An animal in a group is expected to repeat this share of its last step."""


@dataclass(frozen=True)
class Bodies:
    shapes: Shapes
    step: Floats
    """(N, 2) how far each has moved since the frame before; 0 if that is not known."""
    touching: Bools
    before: Ints
    """The row of the same body in the frame before, if it was alone in both; otherwise -1."""
    at_end: Ints
    """The number of animals in each outline of the last frame."""


@dataclass(frozen=True)
class _Animal:
    ellipse: Floats
    step: Floats
    size: Floats
    """The logs of its half axes when it was last alone."""


def find_bodies(section: Section, kind: Kind, carried: Ints | None = None) -> Bodies:
    shapes = Shapes.of(section.frame, [each.measures for each in section.sightings])
    if not len(shapes):
        return Bodies(shapes, shapes.centre, np.zeros(0, bool), shapes.frame, shapes.frame)
    links = find_links(shapes, [each.cells for each in section.sightings], kind.length)
    animals, flow = count_animals(shapes, links, kind, section.frame_count - 1, carried)
    chain = chains(links, shapes.frame)
    is_buried = shapes.area > LARGEST * kind.area * animals
    is_buried |= (np.bincount(chain, is_buried) > np.bincount(chain) / 2)[chain]

    walked = links[(flow == 1) & (animals[links.before] == 1) & (animals[links.after] == 1)]
    walked = walked[shapes.frame[walked.after] == shapes.frame[walked.before] + 1]
    step = np.zeros_like(shapes.centre)
    step[walked.after] = shapes.centre[walked.after] - shapes.centre[walked.before]
    step[lengths(step) > kind.length / 2] = 0

    is_group = (animals > 1) & np.array([each.patch is not None for each in section.sightings]) & ~is_buried
    parts, part_steps = _Splitter(section, shapes, step, links[np.repeat(np.arange(len(links)), flow)], kind).split(
        np.flatnonzero(is_group), animals
    )
    whole = (animals > 0) & ~is_group & ~is_buried
    found = Shapes.concatenate([shapes[whole], parts])
    touching = np.append(animals[whole] > 1, np.ones(len(parts), bool))
    at_end = animals[shapes.frame == section.frame_count - 1]
    row, before = np.cumsum(whole) - 1, np.full(len(found), -1)
    walked = walked[whole[walked.before] & whole[walked.after]]
    before[row[walked.after]] = row[walked.before]
    return Bodies(found, np.concatenate([step[whole], part_steps]), touching, before, at_end)


class _Splitter:
    """Follows the animals through the groups, in order of frame. `passages` has a link for each animal on it."""

    def __init__(self, section: Section, shapes: Shapes, step: Floats, passages: Links, kind: Kind) -> None:
        self._section, self._shapes, self._step, self._kind = section, shapes, step, kind
        self._passages = passages[np.argsort(passages.after, kind="stable")]
        self._ellipses = ellipses_of(shapes.centre, shapes.spread)
        self._usual_size = np.median(ellipses_of(kind.seen.centre, kind.seen.spread)[:, 3:], axis=0)
        self._members: dict[int, list[_Animal]] = {}

    def split(self, groups: Ints, animals: Ints) -> tuple[Shapes, Floats]:
        frames, measures, steps = [], [], []
        for row in groups.tolist():
            packed = self._section.sightings[row].patch
            assert packed
            patch, came = Patch.unpacked(packed), self._arrivals(row, animals)
            expected = np.array([each.ellipse for each in came]).reshape(-1, 5)
            expected[:, :2] += MOMENTUM * np.array([each.step for each in came]).reshape(-1, 2)
            sizes = np.array([each.size for each in came] + [self._usual_size] * (animals[row] - len(came)))
            fitted = fit_ellipses(patch, expected, sizes)
            moved = np.zeros((len(fitted), 2))
            moved[: len(came)] = fitted[: len(came), :2] - np.array([each.ellipse[:2] for each in came]).reshape(-1, 2)
            self._members[row] = list(map(_Animal, fitted, moved, sizes))
            for part, step in zip(divided(patch, fitted), moved, strict=True):
                if part is not None:
                    frames.append(self._shapes.frame[row])
                    measures.append(measure(part, self._kind.outliner.radius))
                    steps.append(step)
        return Shapes.of(frames, measures), np.array(steps, np.float32).reshape(-1, 2)

    def _arrivals(self, row: int, animals: Ints) -> list[_Animal]:
        """The animals that come into a group, as they were in the outlines before it."""
        sources = self._passages.before[slice(*np.searchsorted(self._passages.after, [row, row + 1]))]
        came = []
        for source, count in zip(*np.unique(sources, return_counts=True), strict=True):
            if source in self._members:
                members = self._members[source]
                distance = [lengths(each.ellipse[:2] - self._shapes.centre[row]) for each in members]
                came += [members[index] for index in sorted(np.argsort(distance)[:count])]
            else:
                ellipse = self._ellipses[source]
                size = (ellipse[3:] + self._usual_size) / 2 if animals[source] == 1 else self._usual_size
                came += [_Animal(ellipse, self._step[source], size)] * count
        return came
