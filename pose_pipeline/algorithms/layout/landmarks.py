"""Finding the keypoints that belong to the arena: those that stay put while a body moves."""

import re
from collections.abc import Sequence
from itertools import compress

import numpy as np

from pose_pipeline.algorithms.layout.names import (
    is_body_part,
    is_number,
    is_trunk,
    is_whole_subject,
    labelled_apart,
    repeated_sets,
)
from pose_pipeline.algorithms.numerics.geometry import extents, known_quantile, lengths
from pose_pipeline.core.arrays import Bools, Floats

STILL_SHARE = 0.12
"""A still keypoint strays less than this share of the distance that the mobile ones do, or of their body's size."""
LEAST_POSES = 10


def roaming(points: Floats) -> Floats:
    """(K,) how far each keypoint of (N, K, 2) poses strays from its usual place; NaN if it is hardly ever seen."""
    strays = known_quantile(lengths(points - known_quantile(points, 0.5)), 0.8)
    return np.where(np.isfinite(points[..., 0]).sum(axis=0) >= LEAST_POSES, strays, np.nan)


def find_landmarks(points: Floats, names: Sequence[str]) -> Bools:
    """(K,) which keypoints are landmarks, given (N, K, 2) sure points from all over a clip.

    The still points of a tethered or head-fixed animal are not: its trunk is among them, or no body travels.
    """
    roam = roaming(points)
    parts, trunk = (np.array([*map(test, names)], bool) & np.isfinite(roam) for test in (is_body_part, is_trunk))
    if not np.isfinite(roam).any():
        return np.zeros(len(names), bool)
    still = roam < STILL_SHARE * known_quantile(roam, 0.9)
    mobile = np.isfinite(roam) & ~still
    reach, size = known_quantile(roam[mobile], 0.5), _body_size(points[:, mobile])
    if trunk.any():
        travels = np.median(roam[trunk]) > reach / 2 and reach > size / 2
    else:  # Without names to go by, one mobile point could be a paw, and a still one near the rest could be a hip.
        is_body = mobile.sum() > 1 or any(map(is_whole_subject, compress(names, mobile)))
        travels = is_body and reach > size / 2 and not (parts & still).any()
        still &= _distance_to(points, mobile, 0.8) > size
        travels = travels and still.any() and _size(points[:, still]) > 2 * reach  # An arena surrounds its animal.
    # A subject of one keypoint that rests, such as `fish_2` or `x2`, is no landmark.
    is_subject = [is_number(name) or is_whole_subject(re.sub(r"\d", "", name)) for name in names]
    may_be_fixed = (~parts | _of_a_thing(names)) & (trunk.any() | ~np.array(is_subject))
    return np.asarray((still & travels & may_be_fixed) | _apart_from_body(points, roam, parts, trunk))


def _of_a_thing(names: Sequence[str]) -> Bools:
    """(K,) the body parts that may be a thing's, such as `toy_head`. A full set of names is an animal's."""
    repeated = {index for subjects in repeated_sets(names) for own in subjects.values() for index in own}
    labelled = {index for own in labelled_apart(names).values() for index in own}
    return np.isin(np.arange(len(names)), list(labelled - repeated))


def _apart_from_body(points: Floats, roam: Floats, parts: Bools, trunk: Bools) -> Bools:
    """The still keypoints, not named as body parts, that lie well away from a body that may itself be at rest."""
    if parts.sum() < 2 or not trunk.any():
        return np.zeros(len(roam), bool)
    size = _size(points[:, parts])
    return np.asarray(~parts & (roam < STILL_SHARE * size) & (_distance_to(points, parts, 0.5) > size))


def _distance_to(points: Floats, others: Bools, share: float) -> Floats:
    """(K,) a quantile of each keypoint's distance from the nearest of the `others`."""
    some = points[:: len(points) // 128 + 1]
    return known_quantile(
        np.fmin.reduce(lengths(some[:, :, None] - some[:, None, others]), axis=2, initial=np.nan), share
    )


def _body_size(points: Floats) -> float:
    """The size of the body, which is less than the span of its keypoints if these are of several subjects."""
    some = points[:: len(points) // 128 + 1]
    distance = known_quantile(lengths(some[:, :, None] - some[:, None]), 0.5)
    return float(np.nan_to_num(np.fmin(_size(points), 3 * known_quantile(known_quantile(distance, 0.4), 0.5))))


def _size(points: Floats) -> float:
    return float(known_quantile(extents(points), 0.5))
