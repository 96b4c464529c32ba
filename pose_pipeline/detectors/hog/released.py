"""Yang and Ramanan's released models, BUFFY_model.mat and PARSE_model.mat."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat
from scipy.io.matlab import MatReadError

from pose_pipeline.algorithms.skeletons import mirror_pairs_from_names
from pose_pipeline.core.errors import UserError
from pose_pipeline.core.skeleton import Skeleton
from pose_pipeline.detectors.hog.detector import PartDetector
from pose_pipeline.detectors.hog.model import HogModel
from pose_pipeline.detectors.options import DetectorOptions
from pose_pipeline.detectors.tree import PartTree

# The files name no parts. After the head and neck come these, first on the image's left and then on its right.
_UPPER_BODY = ("shoulder", "", "elbow", "", "wrist", "", "", "hip")
_WHOLE_BODY = (*_UPPER_BODY, "", "knee", "", "ankle")
_SIDE_BY_PARENTS = {
    (0, 1, 2, 3, 4, 5, 6, 3, 8, 9, 2, 11, 12, 13, 14, 11, 16, 17): _UPPER_BODY,
    (0, 1, 2, 3, 4, 5, 6, 3, 8, 9, 10, 11, 12, 13, 2, 15, 16, 17, 18, 15, 20, 21, 22, 23, 24, 25): _WHOLE_BODY,
}

_ABOVE_CLUTTER = 0.2
"""This is added to the stored threshold, which alone finds people in a quarter of the images without any."""


def load(path: Path, options: DetectorOptions) -> PartDetector:
    try:
        model = _convert(loadmat(path, simplify_cells=True, variable_names=["model"])["model"])
    except (MatReadError, NotImplementedError, OSError, LookupError, TypeError, ValueError, zlib.error) as error:
        raise UserError(f"{path}: not one of Yang and Ramanan's part models, or damaged ({error})") from error
    return PartDetector(model, options)


def _convert(model: dict[str, Any]) -> HogModel:
    """MATLAB counts from 1, and writes 0 for a pair of types that never occurs."""
    parts = model["components"]
    side = _SIDE_BY_PARENTS.get(tuple(part["parent"] for part in parts))
    if side is None:
        raise ValueError("its parts are neither the Buffy model's 18 nor the PARSE model's 26")
    names = ["head", "neck", *(name and f"{which}_{name}" for which in ("left", "right") for name in side)]
    tree = _tree(model)
    keypoint_parts = tuple(part for part, name in enumerate(names) if name)
    return HogModel(
        skeleton=_skeleton(tuple(filter(None, names)), keypoint_parts, tree),
        keypoint_parts=keypoint_parts,
        tree=tree,
        filters=np.array([[model["filters"][i - 1]["w"] for i in part["filterid"]] for part in parts], np.float32),
        bias=float(model["bias"][parts[0]["biasid"] - 1]["w"]),
        cell_px=int(model["sbin"]),
        levels_per_octave=int(model["interval"]),
        threshold=float(model["thresh"]) + _ABOVE_CLUTTER,
    )


def _tree(model: dict[str, Any]) -> PartTree:
    """A spring for each pair of types, by completing the square in the stored cost a·d² + b·d, d = anchor − step."""
    springs = []
    for index, part in enumerate(model["components"][1:], 1):
        for parent_type, own_type in np.argwhere(part["biasid"]):
            spring = model["defs"][part["defid"][parent_type, own_type] - 1]
            a, b = spring["w"][::2], spring["w"][1::2]
            bias = np.full(len(part["biasid"]), -np.inf)
            bias[parent_type] = model["bias"][part["biasid"][parent_type, own_type] - 1]["w"] + (b * b / (4 * a)).sum()
            springs.append((index, own_type, spring["anchor"][:2] - 1.0 + b / (2 * a), a, bias))
    part, kind, offset, stiffness, bias = map(np.array, zip(*springs, strict=True))
    parents = [part["parent"] - 1 for part in model["components"]]
    return PartTree.of(parents, part=part, type=kind, offset=offset, stiffness=stiffness, bias=bias)


def _skeleton(keypoints: tuple[str, ...], keypoint_parts: tuple[int, ...], tree: PartTree) -> Skeleton:
    edges = []
    for keypoint, part in enumerate(keypoint_parts[1:], 1):
        above = tree.parents[part]
        while above not in keypoint_parts:
            above = tree.parents[above]
        edges.append((keypoint_parts.index(above), keypoint))
    return Skeleton(keypoints, tuple(edges), mirror_pairs_from_names(keypoints), sides="image")
