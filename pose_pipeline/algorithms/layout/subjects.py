"""Finding the subjects in a table that was written as if it had one: groups of keypoints that move apart."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from scipy.sparse.csgraph import connected_components

from pose_pipeline.algorithms.layout.landmarks import STILL_SHARE, roaming
from pose_pipeline.algorithms.layout.names import (
    Subjects,
    common_name,
    is_body_part,
    is_midline,
    is_number,
    is_whole_subject,
    labelled_apart,
    repeated_sets,
)
from pose_pipeline.algorithms.numerics.geometry import extents, known_quantile, lengths
from pose_pipeline.core.arrays import Floats, Ints
from pose_pipeline.core.skeleton import LONE_KEYPOINT

BOND = 0.5
"""Two keypoints are bonded if their distance varies by less than this share of itself, and of how far they roam."""
IN_STEP = 0.35
"""Two keypoints move together if the directions of their steps have this mean cosine."""
APART, APART_IF_NAMED = 1.0, 0.4
"""Groups move apart if the way between them varies by so many body sizes. Less will do if each has its own trunk."""
MAIN_SUBJECT = "animal"
"""The name of the body whose keypoints have no label, in a table that also holds something else."""
_POSES_COMPARED, _RESTING = 256, 0.08


def find_subjects(points: Floats, names: Sequence[str]) -> Subjects:
    """The subjects among (N, K, 2) sure points from all over a clip; none if there is just one."""
    points = points[:: len(points) // _POSES_COMPARED + 1]
    if len(names) < 2 or not np.isfinite(roaming(points)).any():
        return {}
    if all(map(is_number, names)):  # The landmarks of one body, or the centres of several.
        return {} if _is_one_body(points) else {name: {index: LONE_KEYPOINT} for index, name in enumerate(names)}
    subjects = next((each for each in repeated_sets(names) if _are_subjects(points, each)), {})
    others = {} if subjects else _labelled_subjects(points, names)
    rest = np.setdiff1d(np.arange(len(names)), [index for own in (subjects | others).values() for index in own])
    groups = _groups_among(points, rest)
    if not subjects:
        groups.remove(main := max(groups, key=lambda own: (sum(is_body_part(names[k]) for k in own), len(own))))
        subjects = {MAIN_SUBJECT: {index: names[index] for index in main}} | others
    bodies = {name: list(own) for name, own in subjects.items()}
    for own in groups:
        called = {index: names[index] for index in own}
        apart = {name: _apartness(points, own, body) for name, body in bodies.items()}
        if min(apart.values()) > APART and _can_stand_alone(points, called, bodies):
            name = common_name(list(called.values()))
            subjects[name if name not in subjects else names[own[0]]] = called
        else:
            subjects[min(apart, key=apart.__getitem__)] |= called
    return subjects if len(subjects) > 1 else {}


def _labelled_subjects(points: Floats, names: Sequence[str]) -> Subjects:
    """The other animals that have a label and a trunk of their own, but other parts than the main one."""
    labelled = labelled_apart(names)
    taken = {index for own in labelled.values() for index in own}
    main = [index for index, name in enumerate(names) if is_body_part(name) and index not in taken]
    if len(main) < 2 or not any(is_midline(names[index]) for index in main):
        return {}
    return {
        owner: {index: names[index] for index in own}
        for owner, own in labelled.items()
        if owner != MAIN_SUBJECT
        and any(is_midline(names[index]) for index in own)
        and _apartness(points, own, main) > (APART_IF_NAMED if len(own) > 1 else APART)
    }


def _can_stand_alone(points: Floats, group: dict[int, str], bodies: dict[str, list[int]]) -> bool:
    """Whether a group can be a subject or a moving object. A limb is neither, however loosely it follows its body."""
    size = max(_size(points, body) for body in bodies.values())
    is_whole = not any(map(is_body_part, group.values())) or (len(group) > 1 and any(map(is_midline, group.values())))
    is_mobile = np.nan_to_num(roaming(points[:, list(group)])).max() > STILL_SHARE * size
    return bool(is_whole and is_mobile and (size > 0 or len(bodies) > 1))


def _are_subjects(points: Floats, subjects: Subjects) -> bool:
    """Whether names that repeat are those of several subjects, and not of limbs, or of one body seen in a mirror."""
    stems = [stem for own in subjects.values() for stem in own.values()]
    has_trunk = any(map(is_midline, stems))
    if any(map(is_body_part, subjects)) or (any(map(is_body_part, stems)) and not has_trunk):
        return False
    groups = [list(own) for own in subjects.values()]
    if max(map(len, groups)) == 1:  # Such as `fish_1` and `fish_2`, or `spine_1` and `spine_2`.
        return is_whole_subject(stems[0]) and not _is_one_body(points[:, [index for (index,) in groups]])
    least = APART_IF_NAMED if has_trunk else APART
    return bool(np.median([_apartness(points, *pair) for pair in combinations(groups[:8], 2)]) > least)


def _is_one_body(points: Floats) -> bool:
    """Whether most keypoints keep their distance from another that moves with them, or all hardly move."""
    spread, usual = _distances(points)
    if known_quantile(roaming(points) / np.fmin.reduce(np.where(usual > 0, usual, np.nan)), 0.5) < _RESTING:
        return True
    steps = np.nan_to_num(np.diff(points, axis=0))
    steps = (steps / (lengths(steps)[..., None] + 1e-6)).swapaxes(0, 1).reshape(points.shape[1], -1)
    alike = steps @ steps.T / np.maximum((steps != 0) * 0.5 @ (steps != 0).T, 1) > IN_STEP
    return bool(((spread < BOND * usual) & alike).any(axis=1).mean() > 0.5)


def _groups_among(points: Floats, keypoints: Ints) -> list[list[int]]:
    group = _bonded_groups(points[:, keypoints]) if len(keypoints) else keypoints
    return [keypoints[group == each].tolist() for each in np.unique(group)]


def _bonded_groups(points: Floats) -> Ints:
    """(K,) the number of each keypoint's group. Bonds, like bones, hold their length while the keypoints move."""
    (spread, usual), roam = _distances(points), roaming(points)
    bone = known_quantile(np.fmin.reduce(np.where(usual > 0, usual, np.nan), initial=np.nan), 0.5)
    bonds = spread < np.fmin(BOND * np.minimum(usual, np.fmax(roam, roam[:, None])), 2 * bone)
    return np.asarray(connected_components(bonds, directed=False)[1])


def _distances(points: Floats) -> tuple[Floats, Floats]:
    """(K, K) the spread and the median of the distance between each two keypoints."""
    each = (lengths(points - points[:, keypoint, None]) for keypoint in range(points.shape[1]))
    quantiles = np.array([[known_quantile(own, share) for share in (0.2, 0.5, 0.8)] for own in each])
    return quantiles[:, 2] - quantiles[:, 0], quantiles[:, 1]


def _apartness(points: Floats, one: list[int], other: list[int]) -> float:
    """How much the distance between two groups varies, in sizes of the larger."""
    distance = lengths(known_quantile(points[:, one], 0.5, axis=1) - known_quantile(points[:, other], 0.5, axis=1))
    varies = known_quantile(distance, 0.9) - known_quantile(distance, 0.1)
    return float(np.nan_to_num(varies / max(_size(points, one), _size(points, other), 1.0)))


def _size(points: Floats, keypoints: list[int]) -> float:
    return float(np.nan_to_num(known_quantile(extents(points[:, keypoints]), 0.75)))
